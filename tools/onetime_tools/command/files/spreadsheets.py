"""What a spreadsheet does to a cell: how to prevent it in an export, and undo it in an import."""

import re

from onetime.core.typed_text import visible

EXACT_DIGITS = 15
"""A spreadsheet keeps no more of a number."""
NO_VALUE = {"", "-", "N/A", "n/a", "NULL", "null", "\\N", "NaN", "<NA>"}
"""What people, databases and data frames write for nothing."""

PROVIDERS_ID = re.compile(r"[a-z0-9-]+\|\S+")
"""Such as auth0|5f7c."""

_MONTHS = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_VALUE = re.compile(
    rf"(?=.*\d)[\d\s.,:/%$()+-]*(e(?=[+-]?\d)|[ap]m|{_MONTHS})?[\d\s.,:/+-]*", re.IGNORECASE
)
# Error values are translated, but keep their shape. An order number such as #1001 is not one.
_ERROR = re.compile(r"#\D{1,20}0?[!?]|#(N/?[ADBV]|Н/Д|NULL|#*)|Err:\d{3}", re.IGNORECASE)
_LONGEST_VALUE = 400  # The pattern for values is slow on a long run of digits.
_ROUNDED = re.compile(rf"\d([.,]\d+[Ee]\+?|[Ee]\+)\d+|\d{{{EXACT_DIGITS + 1},}}[.,]0+")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'’\s]\d{3})+([.,]00?)?")
# Where the spreadsheet splits at another delimiter than ours, a new cell starts after it.
_CELL_START, _FORMULA = r"(?:^|(?<=[;|]))", r"(?=[\s\"']*[=+@＝＋－＠-])"
_RETYPE = "format the column as text and type it again"


class DateCell(str):
    """A date or a time in a workbook. What was typed, such as 3-4, is no longer known."""


class TextCell(str):
    """A cell that an apostrophe has marked as text, without it. No spreadsheet has changed it."""


def without_its_guard(cell: str) -> str:
    """For a file in which every text has an apostrophe before it, as Auth0's have."""
    return TextCell(cell[1:]) if cell.startswith("'") else cell


def is_guarded_for_no_reason(cell: str) -> bool:
    """Say whether it starts with an apostrophe although it is neither a number nor a formula."""
    return cell.startswith("'") and not (_is_not_text(cell) or re.match(_FORMULA, cell))


def looks_like_a_value(cell: str) -> bool:
    return len(cell) <= _LONGEST_VALUE and bool(_VALUE.fullmatch(cell))


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula, or change as a number."""
    is_small_integer = re.fullmatch(r"0|[1-9][0-9]{0,10}", cell)
    guarded = re.sub(_CELL_START + _FORMULA, "'", cell)
    if is_guarded_for_no_reason(cell):  # Its own apostrophe would be taken for a guard.
        return f"'{guarded}"
    return (
        f"'{cell}" if guarded == cell and _is_not_text(cell) and not is_small_integer else guarded
    )


def as_typed(cell: str) -> str:
    """Undo ="...", and refuse what a spreadsheet has lost. No more, so it suits a password.

    Raises:
        ValueError: What was typed is lost.
    """
    if isinstance(cell, TextCell):
        return cell
    if guarded := re.fullmatch(r'="((?:[^"]|"")*)"', cell):
        return guarded[1].replace('""', '"')
    if isinstance(cell, DateCell):
        raise ValueError(f"the spreadsheet has made it a date; {_RETYPE}")
    if _ERROR.fullmatch(cell.strip()):
        raise ValueError("this is a spreadsheet's error value; put the real value in its place")
    if _ROUNDED.fullmatch(cell.strip()):
        raise ValueError(f"the spreadsheet has rounded it; {_RETYPE}")
    return cell


def as_meant(cell: str, *, grouped: bool = False) -> str:
    """Return the id or number that was typed. With `grouped`, it may be written as 912 345 678.

    Raises:
        ValueError: What was typed is lost.
    """
    typed = as_typed(cell)
    text = visible(typed).strip()
    if typed != cell:
        return text
    if text.startswith("''") and is_guarded_for_no_reason(text) and type(cell) is str:
        return as_meant(without_its_guard(text))
    if isinstance(cell, TextCell):
        return re.sub(f"(?<=[;|])'{_FORMULA}", "", text)
    if text.startswith("'") and (_is_not_text(text) or PROVIDERS_ID.fullmatch(text[1:])):
        return text[1:]
    if not grouped and _GROUPED.fullmatch(text):
        raise ValueError("it has thousands separators; remove them, or put ' before it to keep it")
    if whole := re.fullmatch(r"(\+?\d+)(?:[.,]00?|(?<=\d{4})[.,]0+)", text):
        return whole[1]
    return re.sub(f"{_CELL_START}'{_FORMULA}", "", text)


def _is_not_text(cell: str) -> bool:
    bare = cell.lstrip("'")
    return looks_like_a_value(bare) or bool(_ERROR.fullmatch(bare))
