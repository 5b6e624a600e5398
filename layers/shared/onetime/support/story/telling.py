"""Puts a lookup's findings into plain words, which the command and the console both show."""

from collections.abc import Iterator

from onetime.accounts.support import AccountReport
from onetime.core.api_keys import Scope
from onetime.delivery.support import RefusedRequests
from onetime.support.findings import Conclusion, Findings, Happening, LookUp, Story
from onetime.support.story import account, address_timeline, causes, redeem_code
from onetime.support.story.address_conclusions import AddressConclusions
from onetime.support.story.words import Reader

_URGENCY = {"bad": 0, "warning": 1, "neutral": 2, "good": 2}
_INACTIVE_ACCOUNT_REASONS = ("no_account", "no_active_account", "not_active")


def tell(question: LookUp, findings: Findings, reader: Reader) -> Story:
    conclusions = _conclusions(question, findings, reader)
    oldest_first = sorted(_happenings(findings, reader), key=lambda happening: happening.at)
    return Story(
        as_of=reader.now,
        conclusions=sorted(conclusions, key=lambda conclusion: _URGENCY[conclusion.tone]),
        timeline=oldest_first[::-1],
    )


def _conclusions(question: LookUp, findings: Findings, reader: Reader) -> Iterator[Conclusion]:
    if question.redeem_code is not None:
        yield redeem_code.conclusion(findings.redeem_code, reader)
    elif question.subject is not None:
        if findings.passkeys:
            yield account.of_passkeys(findings.passkeys, Scope.CODES, reader)
        if findings.authenticator or not findings.passkeys:
            yield account.of_authenticator(findings.authenticator, Scope.CODES, reader)
    else:
        holders = findings.accounts or list(filter(None, [findings.account]))
        of_addresses = [
            conclusion
            for recipient in findings.recipients
            for conclusion in AddressConclusions(recipient, holders, reader).all()
        ]
        of_account = _of_account(findings, reader, by_login=question.login is not None)
        # A recovery by SMS is noted under both its login and its number.
        said = {(conclusion.at, conclusion.text) for conclusion in of_addresses}
        yield from (c for c in of_account if (c.at, c.text) not in said)
        yield from of_addresses


def _of_account(findings: Findings, reader: Reader, *, by_login: bool) -> list[Conclusion]:
    if findings.account is None and by_login:
        return [account.NO_ACCOUNT]
    # A recovery number is no login, but if only one account has it, that is the one meant.
    meant = findings.account or (findings.accounts[0] if len(findings.accounts) == 1 else None)
    found = list(account.conclusions(meant, reader)) if meant else []
    if findings.refused and _still_matters(findings.refused[-1], meant):
        found.append(account.of_refusal(findings.refused[-1], meant, reader))
    if not reader.features["Accounts"]:
        return [reader.unless_off("Accounts", account.ACTIVE)] if meant or found else []
    found = found or ([account.ACTIVE] if by_login else [])
    if meant and meant.passkeys:
        found.append(account.of_passkeys(meant.passkeys, Scope.ACCOUNTS, reader))
    return found


def _still_matters(refused: RefusedRequests, meant: AccountReport | None) -> bool:
    """Hide refusals while an account is inactive, and those for inactivity once it is active."""
    if meant is None:
        return True
    return meant.status == "ACTIVE" and refused.reason not in _INACTIVE_ACCOUNT_REASONS


def _happenings(findings: Findings, reader: Reader) -> Iterator[Happening]:
    for recipient in findings.recipients:
        yield from address_timeline.happenings(recipient, reader.now)
        for refused in recipient.refused:
            if refused not in findings.refused:
                yield causes.refusal_happening(refused, recipient.to)
    yield from map(causes.refusal_happening, findings.refused)
    if findings.account:
        yield from account.happenings(findings.account)
    yield from account.factors_happenings(findings)
    if findings.redeem_code:
        yield from redeem_code.happenings(findings.redeem_code, reader)
