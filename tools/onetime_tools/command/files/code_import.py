"""Adds a team's own codes to a campaign. All of them are judged before any is sent."""

import hashlib
import json
import re
import uuid
from collections.abc import Sequence
from typing import Any

from onetime.redeem.alphabets import chosen_code
from onetime.redeem.issuing import GUESSABLE_LIST
from onetime.redeem.patterns import with_codes
from onetime_tools.command.connection import ApiError, Connection
from onetime_tools.command.files.batches import campaign_path, in_batches
from onetime_tools.command.files.bindings import BINDINGS, cells_of, naming
from onetime_tools.command.files.headings import Layout
from onetime_tools.command.files.sheet import Sheet
from onetime_tools.errors import CommandError
from onetime_tools.output import progress

CHOSEN_CODES = Layout(
    {
        "code": [
            *("code", "codes", "redeemcode", "couponcode", "promocode", "promotioncode"),
            *("discountcode", "vouchercode", "giftcode", "쿠폰코드", "쿠폰번호", "코드"),
            *("coupon", "voucher"),
        ],
        **BINDINGS.spellings,
    },
    keys=["code"],
)
_IN_GROUPS = re.compile(r"([A-Z\d]{3,5}\s)+[A-Z\d]{3,5}")


def import_codes(
    connection: Connection, campaign: str, source: Sheet | Sequence[str]
) -> dict[str, object]:
    """Issue the codes that the campaign does not have yet, and count both kinds."""
    rows = _read(source) if isinstance(source, Sheet) else list(map(_given, source))
    path = campaign_path(campaign)
    _require_fit(rows, connection.admin("GET", path))
    batches, done, issued = list(in_batches(rows)), 0, 0
    for batch in progress(batches, "Issuing", len(batches)):
        try:
            issued += _issue(connection, path, batch, is_file=isinstance(source, Sheet))
        except ApiError as error:
            raise CommandError(_stopped(error, done)) from None
        done += len(batch)
    return {"issued": issued, "had_already": done - issued, "first_code": rows[0]["code"]}


def _issue(connection: Connection, path: str, batch: list[dict[str, str]], *, is_file: bool) -> int:
    """A file's batch has its digest for a key, so one that was interrupted resumes.

    Running a file again never undoes a revocation. A code that is typed again is meant anew.
    """
    body: dict[str, object] = {"codes": [row["code"] for row in batch]}
    if len(batch[0]) > 1:
        body["bindings"] = [{n: v for n, v in row.items() if n != "code"} for row in batch]
    key = hashlib.sha256(json.dumps(body).encode()).hexdigest() if is_file else uuid.uuid4().hex
    try:
        connection.admin("POST", f"{path}/codes", body | {"keep_revoked": is_file}, key=key)
    except ApiError as error:
        if not (own := set(error.problem.get("in_this_campaign", []))):
            raise
        rest = [row for row in batch if row["code"] not in own]
        return _issue(connection, path, rest, is_file=is_file) if rest else 0
    return len(batch)


def _one_code(typed: str) -> str:
    """A name or a footer must not become a code."""
    if len(typed.split()) > 1 and not _IN_GROUPS.fullmatch(typed.strip()):
        raise ValueError("it has a space; if it is one code, remove that or put a hyphen there")
    return chosen_code(typed)


def _given(typed: str) -> dict[str, str]:
    try:
        return {"code": _one_code(typed)}
    except ValueError as error:
        raise CommandError(f"--code {typed!r}: {error}. No code was issued.") from None


def _read(sheet: Sheet) -> list[dict[str, str]]:
    rows = []
    row_of: dict[str, int] = {}
    for row in sheet.rows():
        with naming(row):
            cells = cells_of(row, sheet)
            code = _one_code(cells.get("code", ""))
            if code in row_of:
                raise ValueError(f"row {row_of[code]} has the same code")
        row_of[code] = row.number
        rows.append(cells | {"code": code})
    return rows


def _require_fit(rows: list[dict[str, str]], campaign: dict[str, Any]) -> None:
    if campaign["method"] != "chosen":
        raise CommandError("The campaign makes its own codes. Create one with --method chosen.")
    if not 0 < len(rows) <= campaign["size"]:
        raise CommandError(f"There are {len(rows):,} codes, and its size is {campaign['size']:,}.")
    misfit = next((row for row in rows if (len(row) > 1) != campaign["bound"]), None)
    if misfit and campaign["bound"]:
        raise CommandError(
            f"The campaign is bound, and {misfit['code']} has no subject or order_id. "
            "Give --codes a file that has them."
        )
    if misfit:
        raise CommandError(
            "The file binds codes, and the campaign is not bound. "
            "Create one with --bound, or skip those columns with --column ignore=HEADING."
        )
    if not campaign["bound"] and campaign["max_uses"] == 1:
        _require_hard_to_guess([row["code"] for row in rows], campaign["min_guess_odds"])


def _require_hard_to_guess(codes: list[str], min_guess_odds: int) -> None:
    """The stack would refuse them too, but perhaps only after it has taken some batches."""
    for length, pattern in with_codes({}, codes).items():
        if pattern.guess_chance * min_guess_odds > 1:
            odds = max(1, int(1 / pattern.guess_chance))
            raise CommandError(
                f"TOO_GUESSABLE: A guess at the codes of length {length} would hit 1 in {odds:,}, "
                f"and the campaign's --min-guess-odds is {min_guess_odds:,}. {GUESSABLE_LIST}"
            )


def _stopped(error: ApiError, issued: int) -> str:
    taken = error.problem.get("codes", [])
    named = f" Taken: {', '.join(taken[:20])}{' and more' * (len(taken) > 20)}." if taken else ""
    earlier = f" That is of one batch; the first {issued:,} codes were issued." if issued else ""
    return f"{error}{named}{earlier}"
