"""Turns the rows of a list of codes into the codes to issue, and those that the file has closed."""

import html
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import partial

from onetime.core.typed_text import fold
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
    "uses_left": "(uses|redemptions)(left|remaining) remaining(uses|redemptions)",
    "starts_at": "starts(at|on) startdate validfrom 시작일",
    "expires_at": """(date)?expires(at|on|gmt|utc)? expir(y|ation)(date)? valid(until|to|through)
        ends(at|on) enddate 만료일 유효기간""",
    "only_for": "",
    "conditions": "",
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
        "conditions",
        "benefit",
    ],
    systems=CODE_SYSTEMS,
)
_IN_GROUPS = re.compile(r"([A-Z\d]{3,5}\s)+[A-Z\d]{3,5}")
_ALIKE = "another row has the same code, but for case, spaces or hyphens"
_UNLIMITED = 10**9
_NO_END = ("never", "none", "unlimited", "infinity", "∞", "noexpiry")

_DATES = Doubt(
    "dates",
    (
        ("expires_at", "if the code ends then"),
        ("starts_at", "if it starts then"),
        ("disabled", "if any date means that it is used or off"),
    ),
)
_COUNTS = Doubt(
    "counts",
    (
        ("uses", "if it is how often the code has been used"),
        ("uses_left", "if it is how often it still can be"),
        ("max_uses", "if it is how often it can be in all"),
    ),
)
_STATUS = Doubt(
    "a status",
    (
        ("status", "if it says active, used or the like"),
        ("enabled", "if yes means that the code works"),
        ("disabled", "if anything but no means that it does not"),
    ),
)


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
        settle_doubts(sheet, partial(_doubt_about, sheet), now, "No code was issued.")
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
            if not (listed.closed or earlier.closed or self._sheet.system):
                raise ValueError(f"row {first} has the same code")
            listed.closed = earlier.closed = listed.closed or earlier.closed or _ALIKE
            self._rows[first] = earlier
        self._rows[row.number] = listed
        for what in [] if listed.closed else self._lost_in(row):
            self.lost.add(what, row.number)

    def _lost_in(self, row: Row) -> Iterator[str]:
        benefit = [row[column].strip() for column in self._sheet.of("benefit")]
        self._first_benefit = self._first_benefit or benefit
        if benefit != self._first_benefit:
            yield "a discount unlike the first code's; all get the campaign's"
        if self._uses(row):
            yield "who has used it, so they can use it again"
        if any(re.search("[1-9]", row[column]) for column in self._sheet.of("conditions")):
            yield "a condition on the basket"

    def _listed(self, row: Row) -> ListedCode:
        closed, system = self._why_closed(row), self._sheet.system
        binding = {} if closed else cells_of(row, self._sheet.of(*BINDINGS.spellings))
        try:
            if not (typed := cells_of(row, self._sheet.of("code")).get("code")):
                raise ValueError("it has no code")
            # WordPress stores & as &amp;, and a shop's export has no footers to mistake for codes.
            code = chosen_code(html.unescape(typed)) if system else one_code(typed)
        except ValueError:
            if closed or system:
                return ListedCode("", closed=closed or "too short, too long, or with other symbols")
            raise
        customers = (row[column].strip(" []") for column in self._sheet.of("only_for"))
        if "subject" not in binding and not {*NO_VALUE, "a:0:{}"}.issuperset(customers):
            closed = closed or "only for certain customers; give it a subject, in a bound campaign"
        return ListedCode(code, binding, {} if closed else dict(self._limits(row)), closed)

    def _why_closed(self, row: Row) -> str:
        switches = self._sheet.of("status", "enabled", "disabled")
        if any(_is_off(column, row[column]) for column in switches):
            return "switched off, used or expired, by its status"
        if self._uses_left(row) < 1:
            return "used"
        if any(max(self._moments(c, row)).timestamp() <= self._now for c in self._ends(row)):
            return "expired"
        return ""

    def _limits(self, row: Row) -> Iterator[tuple[str, str | int]]:
        if (left := self._uses_left(row)) < _UNLIMITED - self._uses(row):
            yield "max_uses", left
        if ends := self._ends(row):
            yield "expires_at", min(self._moment(column, row) for column in ends).isoformat()
        for column in (c for c in self._sheet.of("starts_at") if _has_a_date(row[c])):
            if max(self._moments(column, row)).timestamp() > self._now:
                yield "starts_at", self._moment(column, row).isoformat()

    def _ends(self, row: Row) -> list[Column]:
        ends = [column for column in self._sheet.of("expires_at") if _has_a_date(row[column])]
        return [column for column in ends if _is_in_utc(column)] or ends

    def _uses_left(self, row: Row) -> int:
        """Where the file gives no limit, a code that has been used at all is used up."""
        uses, most = self._uses(row), self._most_uses(row)
        said = [_count(c, row[c]) for c in self._sheet.of("uses_left") if not is_empty(row[c])]
        if most is not None:
            return min([most - uses, *said])
        return min(said, default=0 if uses else _UNLIMITED)

    def _uses(self, row: Row) -> int:
        counts = [_count_of_uses(column, row[column]) for column in self._sheet.of("uses")]
        users = [row[c].strip(" []") for c in self._sheet.of("used_by")]
        return max([0, *counts, *(len(re.split("[,|]", u)) for u in users if u not in NO_VALUE)])

    def _most_uses(self, row: Row) -> int | None:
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
        if re.search(r"\b(?!UTC|GMT)[A-Z]{2,3}T$", row[column].strip()):
            raise ValueError(f"{_quoted(column, row[column])}: write its zone as an offset")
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
    """A date, a yes or a tick leaves no use."""
    if is_empty(cell) or yes_or_no(cell) is False or plain(cell) in LIVE_CODE:
        return 0
    is_a_date = dates.is_a_date(cell) or dates.is_a_timestamp(cell.strip())
    is_a_count = not is_a_date and re.search(r"[\d#]", cell)
    return _count(column, cell) if is_a_count else sys.maxsize


def _count(column: Column, cell: str) -> int:
    whole = re.fullmatch(r"([0-9]{1,15}|[1-9][0-9]{0,2}([,. ][0-9]{3})+)([.,]00?)?", fold(cell))
    if whole is None:
        raise ValueError(f"{_quoted(column, cell)}: write a whole number")
    return int(re.sub(r"\D", "", whole[1]))


def _has_a_date(cell: str) -> bool:
    return not (
        cell.strip() in {*NO_VALUE, "0"} or plain(cell) in _NO_END or cell.startswith("0000")
    )


def _is_in_utc(column: Column) -> bool:
    return plain(column.heading).endswith(("gmt", "utc"))


def _quoted(column: Column, cell: str) -> str:
    return f"{column.heading} {cell.strip()[:80]!r}"


def _doubt_about(sheet: Sheet, column: Contents) -> Doubt | None:
    heading = column.heading
    is_named_so = heading.is_barring or heading.is_a_status or heading.is_about_use
    is_known = heading.is_an_id or any(map(heading.excuses, ("benefit", "made", "label")))
    # An id that only some codes have may be that of the order which has used them.
    is_partial = heading.is_an_id and column.filled < column.rows
    is_a_switch = column.is_yes_or_no and column.has("no")
    if is_known and not (is_named_so or is_partial or is_a_switch or column.has("code_status")):
        return None
    if column.has("date", "timestamp"):
        return _DATES
    if column.has("count"):
        return _COUNTS
    # Whatever tells one code from another may be a status in words that are not known here.
    differs = not sheet.system and (len(column.values) > 1 or column.filled < column.rows)
    has_a_status = column.is_yes_or_no or column.has("code_status", "barred", "active")
    return _STATUS if is_named_so or differs or has_a_status else None
