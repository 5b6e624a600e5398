"""Puts a lookup's findings into plain words, which the command and the console both show."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from onetime.core.api_keys import Scope
from onetime.support.findings import Conclusion, Findings, Happening, Story
from onetime.support.story import account, address_timeline, redeem_code, refusals
from onetime.support.story.address_conclusions import AddressConclusions
from onetime.support.story.words import Reader

if TYPE_CHECKING:
    from onetime.support.lookup import LookUp

_URGENCY = {"bad": 0, "warning": 1, "neutral": 2, "good": 2}


def tell(question: "LookUp", findings: Findings, scopes: frozenset[str], now: datetime) -> Story:
    reader = Reader(scopes, now)
    conclusions = _conclusions(question, findings, reader)
    oldest_first = sorted(_happenings(findings, reader), key=lambda happening: happening.at)
    return Story(
        as_of=now,
        conclusions=sorted(conclusions, key=lambda conclusion: _URGENCY[conclusion.tone]),
        timeline=oldest_first[::-1],
    )


def _conclusions(question: "LookUp", findings: Findings, reader: Reader) -> Iterator[Conclusion]:
    if question.redeem_code is not None:
        yield redeem_code.conclusion(findings.redeem_code, reader)
    elif question.subject is not None:
        yield account.of_authenticator(findings.authenticator, Scope.CODES, reader)
    else:
        of_addresses = [c for r in findings.recipients for c in AddressConclusions(r, reader).all()]
        of_account = _of_account(findings, reader, by_login=question.login is not None)
        # A recovery by SMS is noted under both its login and its number.
        said = {(conclusion.at, conclusion.text) for conclusion in of_addresses}
        yield from (c for c in of_account if (c.at, c.text) not in said)
        yield from of_addresses


def _of_account(findings: Findings, reader: Reader, *, by_login: bool) -> list[Conclusion]:
    if findings.account is None and by_login:
        return [account.NO_ACCOUNT]
    found = list(account.conclusions(findings.account, reader)) if findings.account else []
    # The advice for a refused login cannot work while the account itself is the obstacle.
    if findings.refused and (findings.account is None or findings.account.status == "ACTIVE"):
        found.append(account.of_refusal(findings.refused[-1], findings.account, reader))
    return found or ([account.ACTIVE] if by_login else [])


def _happenings(findings: Findings, reader: Reader) -> Iterator[Happening]:
    for recipient in findings.recipients:
        yield from address_timeline.happenings(recipient, reader.now)
        for refused in recipient.refused:
            if refused not in findings.refused:
                yield refusals.happening(refused, recipient.to)
    yield from map(refusals.happening, findings.refused)
    if findings.account:
        yield from account.happenings(findings.account)
    if findings.redeem_code:
        yield from redeem_code.happenings(findings.redeem_code, reader)
