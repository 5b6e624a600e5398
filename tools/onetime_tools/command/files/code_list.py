"""Turns the rows of a list of codes into the codes to issue, and those that the file has closed."""

import html
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo

from onetime.redeem.alphabets import chosen_code
from onetime_tools.command.files import dates
from onetime_tools.command.files.bindings import BINDINGS, cells_of, naming
from onetime_tools.command.files.doubts import Contents, Doubt, is_empty, settle_doubts
from onetime_tools.command.files.headings import Column, Layout, plain
from onetime_tools.command.files.losses import Losses
from onetime_tools.command.files.scratch import Scratch
from onetime_tools.command.files.sheet import Row, Sheet
from onetime_tools.command.files.spreadsheets import NO_VALUE
from onetime_tools.command.files.systems import CODE_SYSTEMS
from onetime_tools.command.files.words import CLOSED_CODE, LIVE_CODE, yes_or_no

_SPELLINGS = {
    "code": """code codes redeemcode couponcode promocode promotioncode discountcode vouchercode
        giftcode 쿠폰코드 쿠폰번호 코드 coupon voucher""",
    "status": "(coupon|code)?(status|state) 상태",
    "enabled": "(is)?(enabled|active|valid)",
    "disabled": "(is)?(disabled|inactive|revoked|deleted|expired|void(ed)?)(at|on)?",
    "uses": """(is)?(used|redeemed)(at|on)? (usage|use|used|redemptions?)count times(used|redeemed)
        uses redemptions 사용여부 사용횟수 사용일시?""",
    "used_by": "(used|redeemed)by",
    "max_uses": "(usage|use|redemption)limit max(uses|redemptions)",
    "starts_at": "starts(at|on) startdate validfrom 시작일",
    "expires_at": """(date)?expires(at|on|gmt|utc)? expir(y|ation)(date)? valid(until|to|through)
        ends(at|on) enddate 만료일 유효기간""",
    "only_for": "",
    "benefit": "(coupon|discount)?(amount|value) discount(type)? percent(off)?",
}
CHOSEN_CODES = Layout(
    {**{name: words.split() for name, words in _SPELLINGS.items()}, **BINDINGS.spellings},
    keys=["code"],
    repeatable=[
        "status",
        "enabled",
        "disabled",
        "uses",
        "used_by",
        "expires_at",
        "only_for",
        "benefit",
    ],
    systems=CODE_SYSTEMS,
)
_IN_GROUPS = re.compile(r"([A-Z\d]{3,5}\s)+[A-Z\d]{3,5}")
_UNLIMITED = 10**9
_NO_END = ("never", "none", "unlimited", "infinity", "∞", "noexpiry")


@dataclass
class ListedCode:
    code: str
    binding: dict[str, str] = field(default_factory=dict)
    limits: dict[str, str | int] = field(default_factory=dict)
    closed: str = ""
    """Why it must not redeem. Its `code` is then empty if that could never have been issued."""


def one_code(typed: str) -> str:
    """A name or a footer must not become a code."""
    if len(typed.split()) > 1 and not _IN_GROUPS.fullmatch(typed.strip()):
        raise ValueError("it has a space; if it is one code, remove that or put a hyphen there")
    return chosen_code(typed)


class CodeList:
    """Every row is read and judged before the first is sent. A bad one stops the command."""

    def __init__(self, sheet: Sheet, now: int, zone: tzinfo | None) -> None:
        settle_doubts(sheet, _doubt_about, now, "No code was issued.")
        self._sheet, self._now, self._zone = sheet, now, zone
        self._rows: Scratch[ListedCode] = Scratch()
        self.lost = Losses()
        self._first_benefit: list[str] | None = None
        for row in sheet.rows():
            with naming(row):
                self._add(row)

    def __iter__(self) -> Iterator[tuple[int, ListedCode]]:
        return iter(self._rows)

    def _add(self, row: Row) -> None:
        row.require_aligned()
        listed = self._listed(row)
        if first := listed.code and self._rows.claim(listed.code, row.number):
            earlier = self._rows[first]
            if not (listed.closed or earlier.closed):
                raise ValueError(f"row {first} has the same code")
            listed.closed = earlier.closed = listed.closed or earlier.closed
            self._rows[first] = earlier
        self._rows[row.number] = listed
        if not listed.closed:
            benefit = [row[column].strip() for column in self._sheet.of("benefit")]
            self._first_benefit = self._first_benefit or benefit
            if benefit != self._first_benefit:
                self.lost.add(
                    "a discount unlike the first code's; all get the campaign's", row.number
                )
            if self._uses(row):
                self.lost.add("who has used it, so they can use it again", row.number)

    def _listed(self, row: Row) -> ListedCode:
        limits: dict[str, str | int] = {}
        closed = self._closed(row, limits)
        try:
            cells = cells_of(row, self._sheet.of("code", *BINDINGS.spellings))
            typed = cells.pop("code", "")
            # WordPress stores & as &amp;, and a shop's export has no footers to mistake for codes.
            code = chosen_code(html.unescape(typed)) if self._sheet.system else one_code(typed)
        except ValueError:
            if closed:
                return ListedCode("", closed=closed)
            raise
        is_for_some = any(
            row[c].strip(" []") not in {*NO_VALUE, "a:0:{}"} for c in self._sheet.of("only_for")
        )
        if is_for_some and "subject" not in cells:
            closed = closed or "only for certain customers; give it a subject, in a bound campaign"
        return ListedCode(code, cells, limits, closed)

    def _closed(self, row: Row, limits: dict[str, str | int]) -> str:
        """Say why the code must not redeem, or else fill in the limits under which it may."""
        if any(
            _is_off(column, row[column])
            for column in self._sheet.of("status", "enabled", "disabled")
        ):
            return "switched off, used or expired, by its status"
        uses, most = self._uses(row), self._most_uses(row)
        if uses >= (1 if most is None else most):
            return "used"
        if most is not None and most < _UNLIMITED:
            limits["max_uses"] = most - uses
        ends = [c for c in self._sheet.of("expires_at") if _has_a_date(row[c])]
        ends = [c for c in ends if _is_in_utc(c)] or ends
        if any(max(self._moments(c, row)).timestamp() <= self._now for c in ends):
            return "expired"
        if ends:
            limits["expires_at"] = min(self._moment(column, row) for column in ends).isoformat()
        for column in (c for c in self._sheet.of("starts_at") if _has_a_date(row[c])):
            if max(self._moments(column, row)).timestamp() > self._now:
                limits["starts_at"] = self._moment(column, row).isoformat()
        return ""

    def _uses(self, row: Row) -> int:
        counts = [_count_of_uses(column, row[column]) for column in self._sheet.of("uses")]
        users = [row[c].strip(" []") for c in self._sheet.of("used_by")]
        return max([0, *counts, *(len(re.split("[,|]", u)) for u in users if u not in NO_VALUE)])

    def _most_uses(self, row: Row) -> int | None:
        """None if the file does not say. A code that has been used is then used up."""
        for column in self._sheet.of("max_uses"):
            cell = row[column].strip()
            # To WooCommerce, 0 and nothing mean no limit. Elsewhere that cannot be known.
            if cell.lower() in _NO_END or (self._sheet.system and (is_empty(cell) or cell == "0")):
                return _UNLIMITED
            if not is_empty(cell):
                return _count(column, cell)
        return None

    def _moments(self, column: Column, row: Row) -> set[datetime]:
        # WooCommerce's coupons end as their day begins.
        whole_day = column.field == "expires_at" and not self._sheet.system
        zone = UTC if _is_in_utc(column) else self._zone
        if moments := dates.readings(row[column], zone, to_its_end=whole_day):
            return moments
        raise ValueError(f"{_quoted(column, row[column])}: write the date as 2030-06-01")

    def _moment(self, column: Column, row: Row) -> datetime:
        first, *others = self._moments(column, row)
        if others:
            raise ValueError(
                f"{_quoted(column, row[column])} can be two days; write it as 2030-06-01"
            )
        return first


def _is_off(column: Column, cell: str) -> bool:
    word, answer = plain(cell), yes_or_no(cell)
    if word in LIVE_CODE | CLOSED_CODE and answer is None:
        return word in CLOSED_CODE
    if column.field == "enabled" and answer is not None:
        return not answer
    if column.field == "disabled":
        return not (is_empty(cell) or answer is False)
    wanted = "active or disabled" if column.field == "status" else "true or false"
    raise ValueError(f"{_quoted(column, cell)}: write {wanted}")


def _count_of_uses(column: Column, cell: str) -> int:
    """Whatever is neither a count nor a clear no, such as a date or a tick, leaves no use."""
    if is_empty(cell) or yes_or_no(cell) is False or plain(cell) in LIVE_CODE:
        return 0
    is_a_count = re.fullmatch(r"\d{1,8}(\.0)?", cell.strip())
    return _count(column, cell.strip()) if is_a_count else sys.maxsize


def _count(column: Column, cell: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}(\.0)?", cell):
        raise ValueError(f"{_quoted(column, cell)}: write a whole number")
    return int(cell.removesuffix(".0"))


def _has_a_date(cell: str) -> bool:
    return not (
        cell.strip() in {*NO_VALUE, "0"} or plain(cell) in _NO_END or cell.startswith("0000")
    )


def _is_in_utc(column: Column) -> bool:
    return plain(column.heading).endswith(("gmt", "utc"))


def _quoted(column: Column, cell: str) -> str:
    return f"{column.heading} {cell.strip()[:80]!r}"


def _doubt_about(column: Contents) -> Doubt | None:
    heading = column.heading
    is_named_so = heading.is_barring or heading.is_a_status or heading.is_about_use
    if (heading.is_an_id or heading.excuses("benefit") or heading.excuses("made")) and not (
        is_named_so or column.has("code_status", "true")
    ):
        return None
    if column.has("date", "timestamp"):
        return Doubt("dates", ["expires_at", "starts_at", "uses", "disabled"])
    if column.has("count"):
        return Doubt("counts", ["uses", "max_uses", "enabled", "disabled"])
    if is_named_so or column.is_yes_or_no or column.has("code_status", "barred", "active"):
        return Doubt("a status", ["status", "enabled", "disabled", "uses", "used_by"])
    return None
