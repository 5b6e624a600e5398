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
    System,
    columns_of,
    find_header,
    is_inside,
    label,
    rows_with_a_key,
)
from onetime_tools.command.files.json_files import JsonFile, Record, is_json
from onetime_tools.command.files.spreadsheets import is_guarded_for_no_reason, without_its_guard
from onetime_tools.command.files.table_files import (
    Reading,
    TextFile,
    is_workbook,
    read_text,
    read_workbook,
)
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
FromOption = Annotated[
    str | None,
    typer.Option("--from", metavar="SYSTEM", help="Whose export it is, if that is not recognised."),
]

_HEADER_WITHIN = 30


@dataclass(frozen=True)
class Row:
    number: int
    """As the spreadsheet shows it. In JSON, the record's place."""
    cells: list[str]
    is_aligned: bool

    def __getitem__(self, column: Column) -> str:
        return self.cells[column.position] if column.position < len(self.cells) else ""

    def require_aligned(self) -> None:
        if not self.is_aligned:
            raise ValueError(
                "it has more cells than the header, or they have shifted; "
                "put quotes around a cell with a delimiter"
            )


class Sheet:
    def __init__(
        self, path: Path, layout: Layout, choices: Sequence[str], encoding: str, name: str | None
    ) -> None:
        """Open the file and find its columns. `choices` and `name` are --column and --sheet."""
        if name and not is_workbook(path):
            raise CommandError(f"{path} is not a workbook, so leave out --sheet.")
        self._path, self._layout, self._chosen = path, layout, _chosen(choices, layout)
        self._is_in_the_systems_order = False
        if is_workbook(path):
            self._read, self._header = self._find_table(read_workbook(path, name))
        elif is_json(text := TextFile(path, encoding)):
            self._read, self._header = self._json_table(JsonFile(text))
        else:
            self._read, self._header = self._find_table(read_text(text))
        self._assign_columns()
        self._is_guarded = self._has_an_apostrophe_before_every_text()

    @property
    def system(self) -> System | None:
        return self._layout.system

    @property
    def headings(self) -> dict[str, str]:
        """Return the headings that each field is read from."""
        return {
            str(column.field): ", ".join(c.heading for c in self.columns if c.field == column.field)
            for column in self.columns
        }

    @property
    def ignored(self) -> list[str]:
        named = (c for c in self._every_column if self._header.cells[c.position].strip())
        return [column.heading for column in named if column not in self.columns]

    @property
    def report(self) -> dict[str, object]:
        """Say how the file was read."""
        system = {"system": self.system.name} if self.system else {}
        return {**system, "columns": self.headings, "ignored_columns": self.ignored}

    def of(self, *fields: str) -> list[Column]:
        return [column for column in self.columns if column.field in fields]

    def choose(self, field: str, column: Column) -> None:
        """Do what --column does."""
        self._chosen[column.heading.casefold()] = field
        self._assign_columns()

    def rows(self) -> Iterator[Row]:
        header, system = self._header, self.system
        for number, cells in islice(enumerate(self._read(True), 1), header.number, None):
            if cells != header.cells and any(cell.strip() for cell in cells):
                if len(cells) > len(header.cells):
                    cells = _with_escaped_commas(cells)
                is_aligned = not any(cell.strip() for cell in cells[len(header.cells) :])
                if system and self._is_in_the_systems_order:
                    is_aligned &= system.is_in_its_order(cells)
                cells = list(map(without_its_guard, cells)) if self._is_guarded else cells
                yield Row(number, cells, is_aligned)

    def _find_table(self, readings: Mapping[str, Reading]) -> tuple[Reading, Header]:
        tops = {key: list(islice(read(False), _HEADER_WITHIN)) for key, read in readings.items()}
        self._recognise([cells for top in tops.values() for cells in top])
        headers = {key: header for key, top in tops.items() if (header := self._header_in(top))}
        headers = headers or {
            key: header for key, top in tops.items() if (header := self._unwritten_header(top))
        }
        if "|" in headers and len(headers) > 1 and headers["|"].width == 1:
            del headers["|"]  # Ids such as auth0|5f7c have it.
        if not headers:
            raise _no_header(self._path, tops.values(), self._layout, self._chosen)
        if is_workbook(self._path) and len(headers) > 1:
            raise CommandError(
                f"{self._path} has the tables {list(headers)}. Choose one with --sheet."
            )

        def fit(delimiter: str) -> tuple[bool, int, int]:
            rows_split = sum(len(cells) > 1 for cells in tops[delimiter])
            return headers[delimiter].is_unmistakable, rows_split, headers[delimiter].width

        best = max(headers, key=fit)
        return readings[best], headers[best]

    def _header_in(self, top: list[list[str]]) -> Header | None:
        """An empty cell in a place that --column names is not enough to make a row the header."""
        header = find_header(top, self._layout, self._chosen)
        is_known = header and any(
            c.field and header.cells[c.position].strip() for c in header.columns
        )
        return header if is_known else None

    def _unwritten_header(self, top: list[list[str]]) -> Header | None:
        """Read a file that has none: a known system's, or one whose key is named by its place."""
        for system in [self.system] if self.system else self._layout.systems:
            if system.unwritten_header and any(map(system.is_in_its_order, top)):
                self._layout, self._is_in_the_systems_order = self._layout.of_system(system), True
                return Header(0, list(system.unwritten_header), [])
        blank = [""] * max(map(len, top), default=0)
        columns = columns_of(blank, self._layout, self._chosen)
        has_a_key = any(column.field in self._layout.keys for column in columns)
        return Header(0, blank, columns) if has_a_key else None

    def _json_table(self, file: JsonFile) -> tuple[Reading, Header]:
        first = file.first_rows(1000)
        headings = list({heading: None for row in first for heading in row})
        self._recognise([headings, *(list(row.values()) for row in first[:_HEADER_WITHIN])])
        headings, read = file.as_table(self._reshaped)
        columns = columns_of(headings, self._layout, self._chosen)
        if not any(column.field in self._layout.keys for column in columns):
            keys = self._layout.keys
            raise CommandError(
                f"{self._path} has no list of records with a field for {' or '.join(keys)}. "
                f"Name the field with --column {keys[0]}=NAME."
            )
        return read, Header(0, headings, columns)

    def _reshaped(self, record: Record) -> Record:
        try:
            return self.system.reshape(record) if self.system else record
        except (AttributeError, KeyError, TypeError, ValueError):
            name = self.system and self.system.name
            raise CommandError(
                f"{self._path} has a record that is not as {name} writes it. Export it again."
            ) from None

    def _recognise(self, rows: Sequence[Sequence[str]]) -> None:
        found = (system for system in self._layout.systems if system.is_source_of(rows))
        if not self.system and (system := next(found, None)):
            self._layout = self._layout.of_system(system)

    def _assign_columns(self) -> None:
        headings = [column.heading for column in columns_of(self._header.cells, self._layout, {})]
        places = {f"column {n}": heading.casefold() for n, heading in enumerate(headings, 1)}
        known = set(places.values())
        chosen = {n if n in known else places.get(n, n): f for n, f in self._chosen.items()}
        for name in sorted(chosen.keys() - known):
            if chosen[name] != IGNORE or not any(is_inside(heading, name) for heading in known):
                raise CommandError(
                    f"{self._path} has no column {name!r} for --column, "
                    f"only: {', '.join(headings)}."
                )
        self._every_column = columns_of(self._header.cells, self._layout, chosen)
        self.columns = list(_columns_to_read(self._path, self._every_column, self._layout))
        self.unread = [c for c in self._every_column if c not in self.columns and c.field != IGNORE]
        """The columns that are left out without the person having said so."""

    def _has_an_apostrophe_before_every_text(self) -> bool:
        """Go by the logins or the ids, where no apostrophe before each of them is meant."""
        first = self._header.number
        rows = [Row(0, cells, True) for cells in islice(self._read(False), first, first + 1000)]
        for column in self.of("account_id", *self._layout.keys):
            cells = [row[column] for row in rows if row[column].strip()]
            if all(c.startswith("'") for c in cells) and any(map(is_guarded_for_no_reason, cells)):
                return True
        return False


def _with_escaped_commas(cells: list[str]) -> list[str]:
    """Cognito's CSV puts a backslash before a comma, in place of quotes."""
    if not any(cell.endswith("\\") for cell in cells):
        return cells
    return "\0".join(cells).replace("\\\0", ",").split("\0")


def from_system(layout: Layout, name: str | None) -> Layout:
    """Do what --from does."""
    if name is None:
        return layout
    for system in layout.systems:
        if system.name.lower() == name.lower():
            return layout.of_system(system)
    names = ", ".join(system.name.lower() for system in layout.systems)
    raise CommandError(f"--from takes one of {names}; not {name!r}.")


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
        f"Add one, or give its heading with --column {layout.keys[0]}=HEADING, "
        f"or its place with --column '{layout.keys[0]}=column 1'."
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


def _columns_to_read(path: Path, columns: list[Column], layout: Layout) -> Iterator[Column]:
    for field in layout.spellings:
        found = sorted((c for c in columns if c.field == field), key=lambda c: c.rank)
        if field in layout.repeatable:
            yield from found
        elif len(found) > 1 and found[0].rank == found[1].rank:
            raise CommandError(
                f"{path} has two columns for {field}: {found[0].heading} and {found[1].heading}. "
                "Remove one, or choose one by a heading of its own with --column."
            )
        else:
            yield from found[:1]
