"""Opens a CSV file or a workbook as rows of text."""

import codecs
import csv
import io
from collections.abc import Callable, Iterable, Iterator
from datetime import date, time, timedelta
from functools import partial
from pathlib import Path

import webencodings
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from onetime_tools.command.files.spreadsheets import EXACT_DIGITS, DateCell
from onetime_tools.errors import CommandError

DELIMITERS = ",;\t|"
Reading = Callable[[bool], Iterator[list[str]]]
"""A sheet of a workbook, or text split at one delimiter. Given True, it refuses stray quotes."""


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_workbook(path: Path, wanted: str | None) -> dict[str, Reading]:
    """Return the sheet that is wanted, or else every visible one, by name."""
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(_bytes(path))) as book:
            if wanted and wanted not in book.sheet_names:
                raise CommandError(f"{path} has no sheet {wanted!r}, only {book.sheet_names}.")
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            # By default, #N/A would read as empty and rows would lose their numbers.
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False, preserve_errors=True
                )
                for name in ([wanted] if wanted else shown)
            }
    except CalamineError as error:
        raise CommandError(
            f"{path} cannot be read as a workbook ({error}). Save it without a password, or as CSV."
        ) from None
    return {name: partial(_sheet_rows, rows) for name, rows in sheets.items()}


def read_text(path: Path, encoding: str) -> dict[str, Reading]:
    """Return a reading for each delimiter. A byte-order mark overrides `encoding`."""
    try:
        # Python's names for encodings include some that the web's lack, such as cp949.
        codec = webencodings.Encoding(encoding, codecs.lookup(encoding))
        text, _ = webencodings.decode(_bytes(path), codec, errors="strict")
        if "\0" in text[:2]:
            raise ValueError("Text that starts so is in UTF-16 or UTF-32.")
    except (LookupError, TypeError, ValueError):
        raise CommandError(
            f"{path} is not {encoding} text. Save it as CSV UTF-8 or .xlsx, or name its "
            "encoding with --encoding, such as cp949, cp1252 or utf-16-le."
        ) from None
    return {delimiter: partial(_split, path, text, delimiter) for delimiter in DELIMITERS}


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise CommandError(f"{path} cannot be read: {error.strerror}.") from None


def _split(path: Path, text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
    lines, whole_rows = io.StringIO(text, newline=""), 0
    try:
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict):
            whole_rows += 1
            yield cells
    except csv.Error as error:
        if strict:
            raise CommandError(
                f"{path}, row {whole_rows + 1}: a quote is not closed ({error})."
            ) from None


def _sheet_rows(rows: Iterable[Iterable[object]], strict: bool) -> Iterator[list[str]]:
    return (list(map(_text, row)) for row in rows)


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, date | time | timedelta):
        return DateCell(cell)
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        # A longer number comes out as 1.2E+15, which shows that its last digits are lost.
        return f"{cell:.{EXACT_DIGITS}G}"
    return str(cell)
