"""Turns the rows of a file into the subjects and orders that redeem codes are bound to."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from onetime_tools.command.files.headings import Column, Layout
from onetime_tools.command.files.sheet import Row, Sheet
from onetime_tools.command.files.spreadsheets import NO_VALUE, as_meant, as_typed
from onetime_tools.errors import CommandError

BINDINGS = Layout(
    {
        "subject": ["subject", "subjectid", "userid", "accountid", "customerid", "user", "회원id"],
        "order_id": ["orderid", "ordernumber", "orderno", "order", "주문번호"],
    },
    keys=["subject", "order_id"],
)
_LONGEST_ID = 200
_PLACEHOLDERS = NO_VALUE - {""} | {"nan", "None", "undefined"}
_FOOTER = re.compile(r"(sub|grand )?totals?:?|합계|총계|소계|合計|[`=_*-]{3,}", re.IGNORECASE)


def read_bindings(sheet: Sheet) -> Iterator[dict[str, str]]:
    for row in sheet.rows():
        with naming(row):
            if not (ids := cells_of(row, sheet.columns)):
                raise ValueError("it has neither a subject nor an order id")
        yield ids


def cells_of(row: Row, columns: Iterable[Column]) -> dict[str, str]:
    """Return the fields that a row has, as they were meant. Raises ValueError for a lost one."""
    row.require_aligned()
    ids = {str(column.field): _id(column, row[column]) for column in columns}
    return {field: value for field, value in ids.items() if value}


@contextmanager
def naming(row: Row) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise CommandError(f"Row {row.number}: {error}. No code was issued.") from None


def _id(column: Column, cell: str) -> str:
    if len(cell.strip()) > 2 * _LONGEST_ID:  # Even with its guards, and too long to show.
        raise ValueError(f"{column.field} is too long: the limit is {_LONGEST_ID} characters")
    try:
        # Reading it as empty would quietly free the code from its subject or its order.
        if cell.strip() in _PLACEHOLDERS:
            raise ValueError('it stands for no value; empty the cell, or write ="..." to keep it')
        if _FOOTER.fullmatch(cell.strip()):
            raise ValueError('it looks like a footer; remove the row, or write ="..." to keep it')
        meant = as_meant(cell)
        if len(meant) > _LONGEST_ID:
            raise ValueError(f"it is too long: the limit is {_LONGEST_ID} characters")
        if re.search(r"[\x00-\x1f\x7f-\x9f]", meant):
            raise ValueError("it has a control character")
        if column.field != "code" and as_typed(cell) == cell and re.search(r"[^\S ]", meant):
            raise ValueError('it has an unusual space; retype that, or write ="..." to keep it')
    except ValueError as error:
        raise ValueError(f"{column.field} {cell.strip()!r}: {error}") from None
    return meant
