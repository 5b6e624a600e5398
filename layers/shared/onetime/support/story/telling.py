"""Puts a lookup's findings into plain words, which the command and the console both show."""

import re
from collections.abc import Iterator
from dataclasses import replace

from onetime.accounts.support import AccountReport
from onetime.core.api_keys import Scope
from onetime.core.typed_text import fold
from onetime.delivery.support import RefusedRequests
from onetime.links.state import RESETS
from onetime.support.findings import Conclusion, Findings, Happening, LookUp, Story
from onetime.support.story import account, address_timeline, causes, redeem_code
from onetime.support.story.address_conclusions import AddressConclusions
from onetime.support.story.next_steps import NextSteps
from onetime.support.story.words import Reader

_URGENCY = {"bad": 0, "warning": 1, "neutral": 2, "good": 2}
_INACTIVE_ACCOUNT_REASONS = ("no_account", "no_active_account", "not_active", "sign_up_closed")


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
        yield from _of_a_person(question, findings, reader)


def _of_a_person(question: LookUp, findings: Findings, reader: Reader) -> Iterator[Conclusion]:
    holders = findings.accounts or list(filter(None, [findings.account]))
    steps = NextSteps(reader, findings.meant, findings.recipients)
    of_addresses = [
        conclusion
        for about in findings.recipients
        for conclusion in AddressConclusions(about, holders, replace(steps, about=about)).all()
    ]
    by_login = question.login is not None
    is_signing_up = any(recipient.signing_up for recipient in findings.recipients)
    if is_signing_up and findings.meant is None and (by_login or findings.refused):
        of_account = [reader.unless_off("Accounts", account.signing_up(of_addresses))]
    else:
        of_account = _of_account(findings, steps, by_login=by_login)
    # A recovery by SMS is noted under both its login and its number.
    said = {(conclusion.at, conclusion.text) for conclusion in of_addresses}
    yield from (c for c in of_account if (c.at, c.text) not in said)
    yield from of_addresses
    if question.to and not (question.country or re.search(r"[+@]", fold(question.to))):
        yield Conclusion(
            tone="warning",
            text=f"The number has no country code, so it was read as {findings.recipients[0].to}.",
            next_step="If they are in another country, look it up with + and that country's code.",
        )


def _of_account(findings: Findings, steps: NextSteps, *, by_login: bool) -> list[Conclusion]:
    meant, reader = steps.account, steps.reader
    if meant is None and by_login:
        return [account.NO_ACCOUNT]
    found = list(account.conclusions(meant, steps)) if meant else []
    if refused := _refusal_that_matters(findings, meant):
        found += [] if meant else [account.NO_ACCOUNT]
        found.append(causes.refusal_conclusion(refused, steps))
    if not reader.features["Accounts"]:
        return [reader.unless_off("Accounts", account.ACTIVE)] if meant or found else []
    found = found or ([account.ACTIVE] if by_login else [])
    if meant and meant.passkeys:
        found.append(account.of_passkeys(meant.passkeys, Scope.ACCOUNTS, reader))
    return found


def _refusal_that_matters(found: Findings, meant: AccountReport | None) -> RefusedRequests | None:
    """Give the newest refusal, unless they have got in since or the status explains it."""
    refused = found.refused[-1] if found.refused else None
    if refused is None or meant is None:
        return refused
    resets = (link for to in found.recipients for link in to.links if link.kind in RESETS)
    got_in_at = [*(s.created_at for s in found.sessions), *(link.confirmed_at for link in resets)]
    if meant.status != "ACTIVE" or any(at and at > refused.at for at in got_in_at):
        return None
    if refused.reason == "no_active_account" and (meant.earlier_email or meant.earlier_phone):
        return refused.but(reason="login_replaced")
    return None if refused.reason in _INACTIVE_ACCOUNT_REASONS else refused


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
