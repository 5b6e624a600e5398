"""The table in a person's file, as rows of named fields."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from onetime_tools.command.files.headings import (
    IGNORE,
    Column,
    Header,
    Layout,
    find_header,
    label,
    rows_with_a_key,
)
from onetime_tools.command.files.table_files import is_workbook, read_text, read_workbook
from onetime_tools.errors import CommandError

EncodingOption = Annotated[
    str, typer.Option(help="Of text without a byte-order mark, such as cp949 or cp1252.")
]
SheetOption = Annotated[str | None, typer.Option(help="Which sheet of a workbook to read.")]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FIELD=HEADING",
        help="Read a field from this column, or skip it with ignore=HEADING. Repeatable.",
    ),
]

_HEADER_WITHIN = 30


@dataclass(frozen=True)
class Row:
    number: int
    """As the spreadsheet shows it."""
    cells: list[str]
    width: int

    def __getitem__(self, column: Column) -> str:
        return self.cells[column.position] if column.position < len(self.cells) else ""

    def require_aligned(self) -> None:
        if any(cell.strip() for cell in self.cells[self.width :]):
            raise ValueError(
                "it has more cells than the header; put quotes around a cell with a delimiter"
            )


class Sheet:
    def __init__(
        self, path: Path, layout: Layout, choices: Sequence[str], encoding: str, name: str | None
    ) -> None:
        """Open the file and find its columns. `choices` and `name` are --column and --sheet."""
        if name and not is_workbook(path):
            raise CommandError(f"{path} is not a workbook, so leave out --sheet.")
        chosen = _chosen(choices, layout)
        readings = read_workbook(path, name) if is_workbook(path) else read_text(path, encoding)
        tops = {key: list(islice(read(False), _HEADER_WITHIN)) for key, read in readings.items()}
        headers = {
            key: header for key, top in tops.items() if (header := find_header(top, layout, chosen))
        }
        if not headers:
            raise _no_header(path, tops.values(), layout, chosen)
        if is_workbook(path) and len(headers) > 1:
            raise CommandError(f"{path} has the tables {list(headers)}. Choose one with --sheet.")

        def fit(delimiter: str) -> tuple[bool, int, int]:
            rows_split = sum(len(cells) > 1 for cells in tops[delimiter])
            return headers[delimiter].is_unmistakable, rows_split, headers[delimiter].width

        best = max(headers, key=fit)
        self._read, self._header = readings[best], headers[best]
        headings = [column.heading for column in self._header.columns]
        if missing := chosen.keys() - map(str.casefold, headings):
            raise CommandError(
                f"{path} has no column {min(missing)!r} for --column, only: {', '.join(headings)}."
            )
        self.columns = list(_columns_to_read(path, self._header, layout))
        self.unread = [
            c for c in self._header.columns if c not in self.columns and c.field != IGNORE
        ]
        """The columns that are left out without the person having said so."""

    @property
    def headings(self) -> dict[str, str]:
        """Return the headings that each field is read from."""
        return {
            str(column.field): ", ".join(c.heading for c in self.columns if c.field == column.field)
            for column in self.columns
        }

    @property
    def ignored(self) -> list[str]:
        named = (c for c in self._header.columns if self._header.cells[c.position].strip())
        return [column.heading for column in named if column not in self.columns]

    def rows(self) -> Iterator[Row]:
        header = self._header
        for number, cells in islice(enumerate(self._read(True), 1), header.number, None):
            if cells != header.cells and any(cell.strip() for cell in cells):
                yield Row(number, cells, len(header.cells))


def option(field: str, column: Column) -> str:
    """Spell the option that gives a column this field, ready to paste into a shell."""
    return "--column " + shlex.quote(f"{field}={column.heading}")


def _no_header(
    path: Path, tops: Iterable[list[list[str]]], layout: Layout, chosen: Mapping[str, str]
) -> CommandError:
    for top in tops:
        for row in rows_with_a_key(top, layout, chosen):
            key = next(column for column in row.columns if column.field in layout.keys)
            return CommandError(
                f"{path} has no header row that is certain: row {row.number} could be data. "
                f"If it is the header, say so with {option(str(key.field), key)}."
            )
    return CommandError(
        f"{path} has no header row that names {' or '.join(layout.keys)}. "
        f"Add one, or give its heading with --column {layout.keys[0]}=HEADING."
    )


def _chosen(choices: Sequence[str], layout: Layout) -> dict[str, str]:
    chosen: dict[str, str] = {}
    fields = [*layout.spellings, IGNORE]
    for choice in choices:
        field, _, heading = (label(part).casefold() for part in choice.partition("="))
        if field not in fields or not heading:
            raise CommandError(
                f"--column takes FIELD=HEADING, not {choice!r}. The fields: {', '.join(fields)}."
            )
        if chosen.setdefault(heading, field) != field:
            raise CommandError(f"--column names {heading!r} twice. Give it one field.")
    return chosen


def _columns_to_read(path: Path, header: Header, layout: Layout) -> Iterator[Column]:
    for field in layout.spellings:
        found = sorted((c for c in header.columns if c.field == field), key=lambda c: c.rank)
        if field in layout.repeatable:
            yield from found
        elif len(found) > 1 and found[0].rank == found[1].rank:
            raise CommandError(
                f"{path} has two columns for {field}: {found[0].heading} and {found[1].heading}. "
                "Remove one, or choose one by a heading of its own with --column."
            )
        else:
            yield from found[:1]
