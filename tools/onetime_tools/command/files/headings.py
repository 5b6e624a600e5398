"""Finds the header row of a table, and which of its columns holds which field."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from onetime.core.typed_text import fold
from onetime_tools.command.files.spreadsheets import looks_like_a_value
from onetime_tools.output import printable

IGNORE = "ignore"
"""Not a field: `--column ignore=HEADING` leaves a column out."""

# These headings are also what a column of roles or events holds.
_EVERYDAY_WORDS = {"user", "order", "subject", "login", "id", "sub"}
_AFTER_THE_SYSTEMS = 100  # The rank from which the common spellings count.
_LONGEST = 200  # More of a cell says nothing, and would only slow the patterns down.
# Only remarks on how to fill a column in. Others change its meaning, as in `Email [Manager]`.
_REMARK = re.compile(
    r"\[([a-z]+([A-Z][a-z]+)+|mail|mobile)\]"  # Entra adds the name of its property.
    r"|(?i:[\[(](yes/no|y/n|필수|선택|(read|upload) only|must be [^\])]*)[\])])"
    r"|(?i:\b(required|optional)\b)"
)


@dataclass(frozen=True)
class System:
    """A well-known system's export. A text of patterns for headings has spaces between them."""

    name: str
    signs: Sequence[str]
    """A file is this system's if it has a heading for every pattern of one sign."""
    fields: Mapping[str, str]
    """The headings that mean something of their own here, by field, the best first."""
    harmless: str
    """The headings that restrict nobody, and are not read."""
    users_own: str = ""
    """The first word of what users or plugins fill in, where a mere yes or date bars nobody."""
    id_shape: str = ""
    """An id of this shape is a sign too."""
    phones_log_in: bool = False
    makes_up_usernames: bool = False
    """Someone who has none gets their id or their number in its place."""
    reshape: Callable[[dict[str, Any]], dict[str, Any]] = dict
    """Turns a JSON record into one whose fields can be read as columns."""
    unwritten_header: Sequence[str] = ()
    cell_shapes: Mapping[int, str] = field(default_factory=dict)
    """For a CSV file with no header: its columns, and by place the cells that show it to be one."""
    silent_on: str = ""
    """What a file cannot be relied on to say."""

    def is_source_of(self, rows: Sequence[Sequence[str]]) -> bool:
        """Go by a file's first rows, of which any may be the header."""
        for cells in rows:
            headings = set(map(plain, cells))
            for sign in self.signs:
                if all(any(fits(one, heading) for heading in headings) for one in sign.split()):
                    return True
        cells = [cell.lstrip("'") for cells in rows for cell in cells]
        return bool(self.id_shape) and any(re.fullmatch(self.id_shape, cell) for cell in cells)

    def is_in_its_order(self, cells: Sequence[str]) -> bool:
        """Say whether a row of a file with no header has its cells where this system puts them."""
        *needed, _, _ = self.unwritten_header  # Earlier versions lack the last two.
        shapes = ((shape, cells[place : place + 1]) for place, shape in self.cell_shapes.items())
        return len(cells) >= len(needed) and all(
            re.fullmatch(shape, "".join(cell).strip().lower()) for shape, cell in shapes
        )

    def is_users_own(self, heading: str) -> bool:
        """The start has to be a whole word: `sc_coupon` is a plugin's, and `scanned` is not."""
        whole_words = rf"(?i)[\W_]*({self.users_own})([\W_]|$)"
        return bool(self.users_own and re.match(whole_words, heading))


@dataclass(frozen=True)
class Layout:
    spellings: Mapping[str, Sequence[str]]
    """Of each field's heading, the best first, as patterns for what `plain` leaves of it."""
    keys: Sequence[str]
    """A table needs one of these fields."""
    repeatable: Sequence[str] = ()
    """These fields are read from every column that has them."""
    systems: Sequence[System] = ()
    system: System | None = None
    """The one that the file is from."""

    def of_system(self, system: System) -> "Layout":
        layout = replace(self, system=system)
        return layout.with_phone_logins() if system.phones_log_in else layout

    def with_phone_logins(self) -> "Layout":
        keys = dict.fromkeys([*self.keys, "phone", "international_phone"])
        return replace(self, keys=list(keys))


@dataclass(frozen=True)
class Column:
    position: int
    heading: str
    field: str | None
    rank: int = 0
    """Of the columns with one field, the lowest is read."""


@dataclass(frozen=True)
class Header:
    """A row that names a key. It may still turn out to be a title, or data."""

    number: int
    cells: list[str]
    columns: list[Column]

    @property
    def width(self) -> int:
        return _width(self.cells)

    @property
    def has_values(self) -> bool:
        return _has_values(self.cells)

    @property
    def is_unmistakable(self) -> bool:
        """It has a heading that no data would hold, or one that the person has named."""
        known = (column for column in self.columns if column.field not in (None, IGNORE))
        return any(c.rank < 0 or plain(c.heading) not in _EVERYDAY_WORDS for c in known)


def plain(text: str) -> str:
    """Drop case, punctuation and remarks such as [Required]. Delimiters stay: a,b is not ab."""
    return re.sub(r"[^\w,;|\t]|_", "", _REMARK.sub("", fold(text[:_LONGEST])).lower())


def find_header(
    rows: Sequence[list[str]], layout: Layout, chosen: Mapping[str, str]
) -> Header | None:
    """Return the first row that cannot be data, unless it is a title above a better one.

    `chosen` has the field that the person gave for a heading, by its `label`.
    """
    header = None
    for row in rows_with_a_key(rows, layout, chosen):
        # Data is never wider than its header, and a title is nearly always narrower.
        above = (cells for cells in rows[: row.number - 1] if not _has_values(cells))
        is_widest = all(row.width > _width(cells) for cells in above)
        signs = [is_widest, row.is_unmistakable, not row.has_values]
        is_named = any(c.rank < 0 and c.field != IGNORE for c in row.columns)
        if (sum(signs) >= 2 or is_named) and (header is None or _is_title_above(header, row)):
            header = row
    return header


def rows_with_a_key(
    rows: Iterable[list[str]], layout: Layout, chosen: Mapping[str, str]
) -> Iterator[Header]:
    for number, cells in enumerate(rows, 1):
        columns = columns_of(cells, layout, chosen)
        has_address = any(re.fullmatch(r"\S+@\S+\.\S+", column.heading) for column in columns)
        if any(column.field in layout.keys for column in columns) and not has_address:
            yield Header(number, cells, columns)


def _is_title_above(earlier: Header, row: Header) -> bool:
    if row.width > earlier.width and row.is_unmistakable:
        return True
    # Data would have an id under the earlier row's key, and not another heading.
    key = next(column for column in earlier.columns if column.field)
    under_it = row.columns[key.position] if key.position < len(row.columns) else None
    if not (under_it and under_it.field) or row.has_values:
        return False
    is_better = row.is_unmistakable > earlier.is_unmistakable or row.width > earlier.width
    return is_better or earlier.has_values


def _has_values(cells: list[str]) -> bool:
    return any(looks_like_a_value(cell.strip()) for cell in cells)


def _width(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def label(heading: str) -> str:
    """Return the heading as it is printed, which is also how `--column` names it."""
    return printable(" ".join(fold(heading[:_LONGEST]).split()))


def fits(patterns: str, spelling: str) -> bool:
    """Say whether a plain heading is one of those that the patterns stand for."""
    return bool(spelling and _either(patterns).fullmatch(spelling))


@cache
def _either(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns.split()))


def columns_of(cells: Sequence[str], layout: Layout, chosen: Mapping[str, str]) -> list[Column]:
    return [_column(position, cell, layout, chosen) for position, cell in enumerate(cells)]


def _column(position: int, cell: str, layout: Layout, chosen: Mapping[str, str]) -> Column:
    heading = label(cell) or f"column {position + 1}"
    if named := _chosen_for(heading.casefold(), chosen):
        return Column(position, heading, named, rank=-1)
    spelling, system = plain(cell), layout.system
    for name, patterns in system.fields.items() if system else []:
        for rank, pattern in enumerate(patterns.split()):
            if fits(pattern, spelling):
                return Column(position, heading, name, rank)
    if system and (fits(system.harmless, spelling) or system.is_users_own(cell)):
        return Column(position, heading, None)
    for name, spellings in layout.spellings.items():
        if fits(" ".join(spellings), spelling):
            rank = next(n for n, pattern in enumerate(spellings) if fits(pattern, spelling))
            return Column(position, heading, name, _AFTER_THE_SYSTEMS + rank)
    return Column(position, heading, None)


def _chosen_for(heading: str, chosen: Mapping[str, str]) -> str | None:
    """Skipping a field of a JSON record skips everything inside it."""
    outer = (name for name in chosen if chosen[name] == IGNORE and is_inside(heading, name))
    return chosen.get(heading) or chosen.get(next(outer, ""))


def is_inside(heading: str, outer: str) -> bool:
    return heading.startswith((f"{outer}.", f"{outer}["))
