"""Adds a team's own codes to a campaign. All of them are judged before any is sent."""

import hashlib
import json
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from onetime.redeem.issuing import GUESSABLE_LIST
from onetime.redeem.odds import Pattern, with_codes
from onetime_client import OnetimeError, RefusedError
from onetime_tools.command.connection import Connection
from onetime_tools.command.files.batches import in_batches
from onetime_tools.command.files.code_list import CodeList, ListedCode, one_code
from onetime_tools.command.files.losses import PREVIEW_ROWS, Losses
from onetime_tools.errors import CommandError
from onetime_tools.output import progress

Codes = CodeList | list[tuple[int, ListedCode]]
"""Each with its row."""


def typed_codes(typed: Iterable[str]) -> Codes:
    return list(enumerate(map(_given, typed), 1))


def check_codes(connection: Connection | None, campaign: str, codes: Codes) -> dict[str, Any]:
    """Judge the codes as a whole, and return what a dry run reports."""
    lost, left_out = codes.lost if isinstance(codes, CodeList) else Losses(), Losses()
    terms = connection.redeem_codes.get_campaign(campaign) if connection else None
    counts: Counter[bool] = Counter()
    for row, listed in codes:
        counts[bool(listed.closed)] += 1
        if listed.closed:
            left_out.add(listed.closed, row)
        elif terms and int(listed.limits.get("max_uses", 0)) > terms["max_uses"]:
            lost.add("uses beyond the campaign's --max-uses", row)
    if terms:
        _require_fit(codes, counts[False], counts[True], terms)
    live = (
        {"row": row, "code": c.code, **c.binding, **c.limits} for row, c in codes if not c.closed
    )
    return {
        "valid": counts[False],
        "closed": counts[True],
        "left_out": left_out.report,
        "lost": lost.report,
        "preview": list(islice(live, PREVIEW_ROWS)),
    }


def import_codes(connection: Connection, campaign: str, codes: Codes) -> dict[str, object]:
    """Revoke what the file has closed since an earlier run, and issue what the campaign lacks."""
    report = check_codes(connection, campaign, codes)
    revoked = sum(
        connection.redeem_codes.issue_codes(campaign, closed=batch)["revoked"] or 0
        for batch in in_batches(listed.code for _, listed in codes if listed.closed and listed.code)
    )
    total, done, issued = report.pop("valid"), 0, 0
    for batch in in_batches(progress(_live(codes), "Issuing", total)):
        try:
            issued += _issue(connection, campaign, batch, is_file=isinstance(codes, CodeList))
        except OnetimeError as error:
            raise CommandError(_stopped(error, done)) from None
        done += len(batch)
    first = next((row["code"] for row in report.pop("preview")), None)
    counts = {"issued": issued, "had_already": done - issued, "revoked": revoked}
    return {**counts, "first_code": first, **report}


def _live(codes: Codes) -> Iterator[ListedCode]:
    return (listed for _, listed in codes if not listed.closed)


def _issue(connection: Connection, campaign: str, batch: list[ListedCode], *, is_file: bool) -> int:
    """A file's batch has its digest for a key, so one that was interrupted resumes.

    Running a file again never undoes a revocation. A code that is typed again is meant anew.
    """
    body: dict[str, Any] = {"codes": [listed.code for listed in batch]}
    if batch[0].binding:
        body["bindings"] = [listed.binding for listed in batch]
    if any(listed.limits for listed in batch):
        body["limits"] = [listed.limits for listed in batch]
    key = hashlib.sha256(json.dumps(body).encode()).hexdigest() if is_file else uuid.uuid4().hex
    try:
        connection.redeem_codes.issue_codes(
            campaign, **body, keep_revoked=is_file, idempotency_key=key
        )
    except RefusedError as error:
        if not (own := set(error.problem.get("in_this_campaign", []))):
            raise
        rest = [listed for listed in batch if listed.code not in own]
        return _issue(connection, campaign, rest, is_file=is_file) if rest else 0
    return len(batch)


def _given(typed: str) -> ListedCode:
    try:
        return ListedCode(one_code(typed))
    except ValueError as error:
        raise CommandError(f"--code {typed!r}: {error}. No code was issued.") from None


def _require_fit(codes: Codes, live: int, closed: int, campaign: Mapping[str, Any]) -> None:
    if campaign["method"] != "chosen":
        raise CommandError("The campaign makes its own codes. Create one with --method chosen.")
    if live > campaign["size"] or not live + closed:
        raise CommandError(f"There are {live:,} codes, and its size is {campaign['size']:,}.")
    misfit = next((c for c in _live(codes) if bool(c.binding) != campaign["bound"]), None)
    if misfit and campaign["bound"]:
        raise CommandError(
            f"The campaign is bound, and {misfit.code} has no subject or order_id. "
            "Give --codes a file that has them."
        )
    if misfit:
        raise CommandError(
            "The file binds codes, and the campaign is not bound. "
            "Create one with --bound, or skip those columns with --column ignore=HEADING."
        )
    if not campaign["bound"] and campaign["max_uses"] == 1:
        _require_hard_to_guess(codes, campaign["min_guess_odds"])


def _require_hard_to_guess(codes: Codes, min_guess_odds: int) -> None:
    """The stack would refuse them too, but perhaps only after it has taken some batches."""
    patterns: dict[int, Pattern] = {}
    for batch in in_batches(listed.code for listed in _live(codes)):
        patterns = with_codes(patterns, batch)
    for length, pattern in patterns.items():
        if pattern.guess_chance * min_guess_odds > 1:
            odds = max(1, int(1 / pattern.guess_chance))
            raise CommandError(
                f"TOO_GUESSABLE: A guess at the codes of length {length} would hit 1 in {odds:,}, "
                f"and the campaign's --min-guess-odds is {min_guess_odds:,}. {GUESSABLE_LIST}"
            )


def _stopped(error: OnetimeError, issued: int) -> str:
    taken = error.problem.get("codes", [])
    named = f" Taken: {', '.join(taken[:20])}{' and more' * (len(taken) > 20)}." if taken else ""
    earlier = f" That is of one batch; the first {issued:,} codes were issued." if issued else ""
    return f"{error}{named}{earlier}"
