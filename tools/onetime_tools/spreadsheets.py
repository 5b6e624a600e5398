"""CSV files as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from onetime.core.typed_text import fold
from onetime_tools.errors import CommandError

EncodingOption = Annotated[
    str, typer.Option(help="The file's encoding, such as cp949, cp1252 or utf-16.")
]

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30
_MONTHS = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_VALUE = re.compile(
    rf"(?=.*\d)[\d\s.,:/%$()+-]*(e(?=[+-]?\d)|[ap]m|{_MONTHS})?[\d\s.,:/+-]*", re.IGNORECASE
)
ROUNDED_NUMBER = re.compile(r"[0-9][.,][0-9]+[Ee]\+?[0-9]+")
"""What is left of a long number that a spreadsheet has saved, such as 8.21023E+11."""
ROUNDED = "the spreadsheet has rounded it; format the column as text and type it again"


@dataclass(frozen=True)
class Row:
    number: int
    """As the spreadsheet shows it."""
    cells: dict[str, str]
    """By field, without the empty ones."""
    fault: str | None = None


class Sheet:
    """Finds the header under any title rows, and with it the delimiter and the columns."""

    def __init__(self, path: Path, encoding: str, headings: Mapping[str, Sequence[str]]) -> None:
        """`headings` has the spellings of each field's heading, the best first."""
        self._path = path
        self._encoding = encoding
        candidates = [
            (_columns(cells, headings), delimiter, number, cells)
            for delimiter in _DELIMITERS
            for number, cells in islice(self._read(delimiter, strict=False), _HEADER_WITHIN)
        ]
        best = max(candidates, key=lambda found: (len(found[0]), len(found[3])), default=None)
        if best is None or not best[0]:
            wanted = ", ".join(headings)
            raise CommandError(
                f"{path} has no header row. It needs a column named one of: {wanted}."
            )
        self._columns, self._delimiter, self._header_at, self._header = best
        names = [_plain(heading) for heading in self._header]
        for position in self._columns.values():
            if names.count(names[position]) > 1:
                raise CommandError(
                    f"{path} has two columns named {self._header[position]}. Remove one."
                )

    @property
    def columns(self) -> dict[str, str]:
        """Return the heading that each field is read from."""
        return {name: self._header[position].strip() for name, position in self._columns.items()}

    @property
    def ignored(self) -> list[str]:
        used = self._columns.values()
        return [
            h.strip()
            for position, h in enumerate(self._header)
            if h.strip() and position not in used
        ]

    def rows(self) -> Iterator[Row]:
        for number, cells in islice(
            self._read(self._delimiter, strict=True), self._header_at, None
        ):
            if cells == self._header or not any(cell.strip() for cell in cells):
                continue
            padded = cells + [""] * len(self._header)
            found = {name: _text(padded[position]) for name, position in self._columns.items()}
            overflows = any(cell.strip() for cell in cells[len(self._header) :])
            fault = "it has more cells than the header; put quotes around a cell with a delimiter"
            yield Row(
                number, {n: t for n, t in found.items() if t.strip()}, fault if overflows else None
            )

    def _read(self, delimiter: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
        number = 0
        try:
            with self._path.open(encoding=self._encoding, newline="") as file:
                reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=strict)
                for number, cells in enumerate(reader, 1):
                    yield number, cells
        except UnicodeError:
            raise CommandError(
                f"{self._path} is not {self._encoding.removesuffix('-sig')} text. Save it as CSV "
                "UTF-8, or name its encoding with --encoding, such as cp949, cp1252 or utf-16."
            ) from None
        except csv.Error as error:
            if strict:
                raise CommandError(
                    f"{self._path}, row {number + 1}: a quote is not closed ({error})."
                ) from None
        except (OSError, LookupError) as error:
            raise CommandError(f"{self._path} cannot be read: {error}") from None


def _columns(cells: list[str], headings: Mapping[str, Sequence[str]]) -> dict[str, int]:
    names = [_plain(cell) for cell in cells]
    found = {
        name: [names.index(spelling) for spelling in spellings if spelling in names]
        for name, spellings in headings.items()
    }
    return {name: positions[0] for name, positions in found.items() if positions}


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", fold(heading).lower())


def _text(cell: str) -> str:
    """Undo the ="..." by which a file keeps a cell from being read as a number or a formula."""
    guarded = re.fullmatch(r'="((?:[^"]|"")*)"', cell)
    return guarded[1].replace('""', '"') if guarded else cell


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula, or change as a number."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    is_small_integer = re.fullmatch(r"0|[1-9][0-9]{0,10}", cell)
    return f"'{cell}" if is_formula or (looks_like_a_value(cell) and not is_small_integer) else cell


def looks_like_a_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))
