"""Dates as other systems write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser

from onetime.core.clock import DAY
from onetime.core.typed_text import fold
from onetime_tools.command.files.spreadsheets import DateCell

_WORD = r"[^\W\d_]{3,10}\.?"
_DAY = re.compile(
    r"[+-]?(\d{4,6} ?[-./년年] ?\d\d? ?[-./월月] ?\d\d?"
    r"|\d\d?([-./]) ?\d\d?\2 ?(\d{4}|\d\d))(?![-./]?\d)"
    rf"|({_WORD},? )?(\d\d?(\.|st|nd|rd|th| de)?[ -]{_WORD}( de)?,?[ -](\d{{4}}|\d\d\b)"
    rf"|{_WORD} \d\d?(st|nd|rd|th)?,?( [\d:]{{8}}( \w+)?)? \d{{4}})"
    r"|(19|2\d|99)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])($|T)"
)
_MONTH = re.compile(
    r"(19|2\d)\d\d[-/](0[1-9]|1[0-2])|(0?[1-9]|1[0-2])[-/.](19|2\d)\d\d"
    r"|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?[ -](19|2\d)\d\d"
)
_SINCE_1970 = re.compile(r"(?P<seconds>[1-9]\d{8,11})(\.\d+)?|(?P<milliseconds>[1-9]\d{12,14})")
_NEVER = re.compile(r"(000[01]|1970)-0[01]-0[01]")
_LAST_ZONE = timezone(timedelta(hours=-12))


def is_a_date(cell: str) -> bool:
    text = fold(cell[:60])
    return isinstance(cell, DateCell) or bool(_DAY.match(text) or _MONTH.fullmatch(text))


def is_a_timestamp(cell: str) -> bool:
    return bool(_SINCE_1970.fullmatch(cell))


def means_never(cell: str) -> bool:
    """Some systems write the year 0, 1 or 1970 where they have no date."""
    return bool(_NEVER.match(cell))


def readings(cell: str, zone: tzinfo | None, *, to_its_end: bool = False) -> set[datetime]:
    """Return each moment that the cell can mean: two for 03/04/2030, and none if it is no date.

    `zone` is for a cell that names none. With `to_its_end`, a day stands for its last moment.
    """
    text, moments = fold(cell), set()
    for written in _as_written(text):
        with suppress(ValueError, OverflowError, OSError):
            is_a_day = written.tzinfo is None and not written.hour + written.minute + written.second
            # A workbook's day has a time of midnight even where none is shown.
            is_a_day &= ":" not in text or isinstance(cell, DateCell)
            later = timedelta(days=to_its_end and is_a_day and written.year < datetime.max.year)  # noqa: DTZ901
            moments.add((written + later).replace(tzinfo=written.tzinfo or zone).astimezone(UTC))
    return moments


def has_passed(cell: str, now: int) -> bool:
    """True only if it has, whichever way it is read and wherever it was written."""
    if moments := readings(cell, _LAST_ZONE, to_its_end=True):
        return max(moments).timestamp() <= now
    years = re.findall(r"\d{4,}", cell) if is_a_date(cell) else []  # Such as 3. März 2020.
    return len(years) == 1 and int(years[0]) < datetime.fromtimestamp(now, _LAST_ZONE).year


def has_begun(cell: str, now: int) -> bool:
    """True only if it is not in the future, whichever way it is read. Today is not."""
    return has_passed(cell, now + 2 * DAY)


def _as_written(text: str) -> list[datetime]:
    found = []
    with suppress(ValueError, OverflowError, OSError):
        if stamp := _SINCE_1970.fullmatch(text):
            seconds = int(stamp["seconds"] or int(stamp["milliseconds"]) // 1000)
            return [datetime.fromtimestamp(seconds, UTC)]
        return [datetime.fromisoformat(text)]
    day = _DAY.match(text)
    if not day or _DAY.search(text, day.end()):  # Or it is a range.
        return []
    text = re.sub(r"^(\d{4}) ?[.년年] ?(\d\d?) ?[.월月] ?(\d\d?) ?[.일日]?", r"\1-\2-\3 ", text)
    text = re.sub(r"(GMT|UTC)(?=[+-])|\(.*\)", "", text)  # The parser reads GMT+9 as nine behind.
    orders = (
        [(False, True)] if text[:4].isdigit() else [(False, False), (True, False), (False, True)]
    )
    for day_first, year_first in orders[: 2 if re.search(r"\d{4}", text) else None]:
        with suppress(ValueError, OverflowError):
            found.append(
                parser.parse(text, dayfirst=day_first, yearfirst=year_first, tzinfos=_by_offset)
            )
    # Something that ends in the year 99 did not end in 1999.
    return [d if d.year >= 2000 or str(d.year) in text else d.replace(d.year + 100) for d in found]


def _by_offset(name: str | None, offset: int | None) -> tzinfo | None:
    """A name such as CST stands for several zones, so it counts as none."""
    return None if offset is None else timezone(timedelta(seconds=offset))
