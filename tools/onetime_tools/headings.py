"""Finds the header row of a table, and which of its columns holds which field."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from onetime.core.typed_text import fold
from onetime_tools.output import printable
from onetime_tools.spreadsheets import looks_like_a_value

IGNORE = "ignore"
"""Not a field: `--column ignore=HEADING` leaves a column out."""

# These headings are also what a column of roles or events holds.
_EVERYDAY_WORDS = {"user", "order", "subject", "login"}
_LONGEST = 200  # More of a cell says nothing, and would only slow the patterns down.
_REMARK = re.compile(r"(?<=.)\[.*?\]|\((yes/no|y/n|필수|선택)\)|\b(required|optional)\b")


@dataclass(frozen=True)
class Layout:
    spellings: Mapping[str, Sequence[str]]
    """Of each field's heading, the best first, as `plain` leaves them."""
    keys: Sequence[str]
    """A table needs one of these fields."""
    repeatable: Sequence[str] = ()
    """These fields are read from every column that has them."""


@dataclass(frozen=True)
class Column:
    position: int
    heading: str
    field: str | None
    rank: int = 0
    """Of the columns with one field, the lowest is read."""


@dataclass(frozen=True)
class Header:
    number: int
    cells: list[str]
    columns: list[Column]
    distinct: bool
    """It names a key in a way that no data would."""

    @property
    def merit(self) -> tuple[int, int]:
        fields = {column.field for column in self.columns} - {None, IGNORE}
        return len(fields), sum(bool(cell.strip()) for cell in self.cells)


def plain(text: str) -> str:
    """Drop case, punctuation and remarks such as [Required]. Delimiters stay: a,b is not ab."""
    return re.sub(r"[^\w,;|\t]|_", "", _REMARK.sub("", fold(text[:_LONGEST]).lower()))


def find_header(
    rows: Iterable[list[str]], layout: Layout, chosen: Mapping[str, str]
) -> Header | None:
    """Return the first row that names a key, unless it proves to be a title above a better one.

    `chosen` has the field that the person gave for a heading, by its `label`.
    """
    header, widest = None, 0
    for number, cells in enumerate(rows, 1):
        columns = [_column(position, cell, layout, chosen) for position, cell in enumerate(cells)]
        filled = [column for column in columns if cells[column.position].strip()]
        keys = [column for column in filled if column.field in layout.keys]
        distinct = any(key.rank < 0 or plain(key.heading) not in _EVERYDAY_WORDS for key in keys)
        row = Header(number, cells, columns, distinct)
        has_value = any(looks_like_a_value(column.heading) for column in filled)
        has_address = any(re.fullmatch(r"\S+@\S+\.\S+", column.heading) for column in filled)
        only_headings = len(filled) > 1 and all(column.field for column in filled)
        # Data is never wider than its header, and a title is nearly always narrower.
        stands_out = only_headings or (len(filled) > widest and not has_value)
        if header is None:
            is_header = distinct or stands_out
        else:
            is_header = stands_out and (distinct or only_headings) and row.merit > header.merit
        if keys and is_header and not has_address:
            header = row
        if row is header or not has_value:
            widest = max(widest, len(filled))
    return header


def label(heading: str) -> str:
    """Return the heading as it is printed, which is also how `--column` names it."""
    return printable(" ".join(fold(heading[:_LONGEST]).split()))


def _column(position: int, cell: str, layout: Layout, chosen: Mapping[str, str]) -> Column:
    heading = label(cell) or f"column {position + 1}"
    if field := chosen.get(heading.casefold()):
        return Column(position, heading, field, rank=-1)
    spelling = plain(cell)
    for field, spellings in layout.spellings.items():
        if spelling in spellings:
            return Column(position, heading, field, spellings.index(spelling))
    return Column(position, heading, None)
