"""Opens a CSV file or a workbook as rows of text."""

import codecs
import csv
import gzip
import io
import re
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator
from datetime import date, time, timedelta
from functools import partial
from pathlib import Path
from typing import IO

import webencodings
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from onetime_tools.command.files.spreadsheets import EXACT_DIGITS, DateCell
from onetime_tools.errors import CommandError

DELIMITERS = ",;\t|"
Reading = Callable[[bool], Iterator[list[str]]]
"""A sheet of a workbook, or text split at one delimiter. Given True, it refuses stray quotes."""

# Firebase ends a line with a JSON object, and puts no quotes around it.
_BARE_JSON = re.compile(r',(\{"[^"].*\}),?(?=\s*$)')


class TextFile:
    """A file's text, to be read several times without being held in memory.

    It is copied to a temporary file that has no name, so a pipe works too, and a file that changes
    between the check and the import changes nothing.
    """

    def __init__(self, path: Path, encoding: str) -> None:
        """A byte-order mark overrides `encoding`."""
        self.path = path
        self._copy = tempfile.TemporaryFile("w+", encoding="utf-8", newline="")  # noqa: SIM115
        weakref.finalize(self, self._copy.close)
        try:
            # Python's names for encodings include some that the web's lack, such as cp949.
            codec = webencodings.Encoding(encoding, codecs.lookup(encoding))
            self._copy.writelines(webencodings.iter_decode(_chunks(path), codec, "strict")[0])
            if "\0" in self.from_the_start().read(2):
                raise ValueError("Text that starts so is in UTF-16 or UTF-32.")
        except (LookupError, TypeError, ValueError):
            raise CommandError(
                f"{path} is not {encoding} text. Save it as CSV UTF-8 or .xlsx, or name its "
                "encoding with --encoding, such as cp949, cp1252 or utf-16-le."
            ) from None

    def from_the_start(self) -> IO[str]:
        self._copy.seek(0)
        return self._copy


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_workbook(path: Path, wanted: str | None) -> dict[str, Reading]:
    """Return the sheet that is wanted, or else every visible one, by name."""
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(b"".join(_chunks(path)))) as book:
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


def read_text(text: TextFile) -> dict[str, Reading]:
    """Return a reading for each delimiter."""
    return {delimiter: partial(_split, text, delimiter) for delimiter in DELIMITERS}


def _chunks(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield from iter(partial(file.read, io.DEFAULT_BUFFER_SIZE), b"")
    except (OSError, EOFError, zlib.error) as error:
        raise CommandError(
            f"{path} cannot be read: {getattr(error, 'strerror', 0) or error}."
        ) from None


def _split(text: TextFile, delimiter: str, strict: bool) -> Iterator[list[str]]:
    lines: Iterable[str] = text.from_the_start()
    if delimiter == ",":
        lines = (_BARE_JSON.sub(_in_quotes, line) for line in lines)
    whole_rows = 0
    try:
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict):
            whole_rows += 1
            yield cells
    except csv.Error as error:
        if strict:
            raise CommandError(
                f"{text.path}, row {whole_rows + 1}: a quote is not closed ({error})."
            ) from None


def _in_quotes(bare: re.Match[str]) -> str:
    return ',"' + bare[1].replace('"', '""') + '"'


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
