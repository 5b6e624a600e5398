"""Stops at a column that is not read and could restrict someone, until a person says what it is."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import typer

from onetime.accounts.credentials.imported_hashes import looks_like_a_hash
from onetime.core.typed_text import visible
from onetime_tools.command.files import dates
from onetime_tools.command.files.headings import IGNORE, Column, fits, plain
from onetime_tools.command.files.json_files import leaves_in
from onetime_tools.command.files.sheet import Row, Sheet, option
from onetime_tools.command.files.spreadsheets import NO_VALUE
from onetime_tools.command.files.unread_headings import Heading
from onetime_tools.command.files.words import (
    CLOSED_CODE,
    MAY_BE_YES_OR_NO,
    MAY_SAY_ACTIVE,
    NO,
    YES,
    may_say_barred,
    status_of,
)
from onetime_tools.errors import CommandError
from onetime_tools.output import errors, printable

_BARE_DIGEST = re.compile(
    r"(0x|\\x)?[0-9a-f]{32,}([:$.]\S+)?|\S+[:$.][0-9a-f]{32,}"  # In hex, perhaps with a salt.
    r"|([\w+/-]+[:$.])*[\w+/-]{22,}==?([:$.]\S+)?",  # In Base64.
    re.IGNORECASE | re.ASCII,
)
# Without its padding, Base64 shows only in its mix of characters and in a digest's length.
_UNPADDED_DIGEST = re.compile(r"(?=.*\d)(?=.*[A-Z])(?=.*[a-z])([\w+/-]{27}|[\w+/-]{43,})", re.ASCII)
_APP_SECRET = re.compile(
    r"otpauth:.*|[A-Z2-7]{16,}=*|(?=.*\d)(?i:([a-z2-7]{4} ?){4,}[a-z2-7]*=*)"
    r"|(?=.*\d)(?=.*[A-Z])(?=.*[a-z])[A-Za-z\d]{20,}"
)
_MOST_PATHS = 2000
_LONG_LIST, _FEW = 10, 3


@dataclass
class Contents:
    """What a column holds, or one field of the JSON in it, in a fixed amount of memory."""

    heading: Heading
    kinds: Counter[str] = field(default_factory=Counter)
    values: set[str] = field(default_factory=set)
    """The first few different ones."""
    filled: int = 0
    rows: int = 0

    def has(self, *kinds: str) -> bool:
        return any(self.kinds[kind] for kind in kinds)

    @property
    def is_yes_or_no(self) -> bool:
        """Other values among them, such as TBD, do not make it something else."""
        kinds = self.kinds
        if kinds["count"] == self.filled:
            return kinds["yes_or_no"] == self.filled or (
                self.has("zero") and kinds["digit"] == self.filled
            )
        has_both = self.has("yes") and self.has("no")
        return has_both or self.has("true") or 2 * kinds["yes_or_no"] >= self.filled

    @property
    def has_few_values(self) -> bool:
        """A long list shows a status by this, in whatever language."""
        return self.rows >= _LONG_LIST and 1 < len(self.values) + (self.filled < self.rows) <= _FEW


@dataclass(frozen=True)
class Doubt:
    holds: str
    readings: tuple[tuple[str, str], ...] = ()
    """Each field that it might be, and when. The wrong one can turn its meaning round."""


Judge = Callable[[Contents], Doubt | None]
MoreKinds = Callable[[Row, str], Iterator[str]]


def could_be_a_hash(cell: str) -> bool:
    """Stricter than the API: in a file, a bare digest is likelier than a password like one."""
    text = visible(cell).strip()[:1024]
    return looks_like_a_hash(text) or any(
        p.fullmatch(text) for p in (_BARE_DIGEST, _UNPADDED_DIGEST)
    )


def could_be_a_secret(cell: str) -> bool:
    return bool(_APP_SECRET.fullmatch(cell[:1024]))


def is_empty(cell: str) -> bool:
    return cell.strip() in NO_VALUE or dates.means_never(cell.strip())


def can_ask() -> bool:
    return sys.stdin.isatty() and errors.is_terminal


def settle_doubts(
    sheet: Sheet, judge: Judge, now: int, outcome: str, more_kinds: MoreKinds | None = None
) -> None:
    """Ask about each doubtful column on a terminal. Otherwise stop, and give the flags to add."""
    doubts: dict[Column, tuple[str, Doubt]] = {}
    for (column, name), contents in _survey(sheet, now, more_kinds).items():
        is_users_own = sheet.system and sheet.system.is_users_own(name)
        heading = contents.heading
        is_alarming = heading.is_alarming or heading.is_allowing or contents.has("barred")
        if (is_alarming or not is_users_own) and (doubt := judge(contents)):
            is_whole = name == column.heading  # A field inside a cell cannot be read by itself.
            doubts.setdefault(column, (name, doubt if is_whole else Doubt(doubt.holds)))
    if doubts and not can_ask():
        advice = (line for column, found in doubts.items() for line in _advice(column, *found))
        raise CommandError("\n".join([*advice, outcome]))
    for column, (name, doubt) in doubts.items():
        errors.print("\n".join(_advice(column, name, doubt)), style="yellow")
        answers, answer = [*dict(doubt.readings), IGNORE, "stop"], ""
        while answer not in answers:
            answer = typer.prompt(f"Which is it ({', '.join(answers)})", "stop", err=True).lower()
        if answer == "stop":
            raise CommandError(outcome)
        sheet.choose(answer, column)


def _advice(column: Column, name: str, doubt: Doubt) -> Iterator[str]:
    yield printable(f"The column {name} seems to hold {doubt.holds}. Say what it is:")
    for meant, when in (
        *doubt.readings,
        (IGNORE, "if it restricts nothing, and can be left behind"),
    ):
        yield f"  {option(meant, column)}  {when}"


def _survey(
    sheet: Sheet, now: int, more_kinds: MoreKinds | None
) -> dict[tuple[Column, str], Contents]:
    harmless = sheet.system.harmless if sheet.system else ""

    @lru_cache(_MOST_PATHS)
    def is_harmless(name: str) -> bool:
        return fits(harmless, plain(name)) or Heading(name).is_harmless

    columns = [column for column in sheet.unread if not is_harmless(column.heading)]
    found: dict[tuple[Column, str], Contents] = {}
    rows = 0
    # A row whose cells have shifted is an error by itself, and says nothing about a column.
    for row in (row for row in (sheet.rows() if columns else []) if row.is_aligned):
        rows += 1
        for column in (column for column in columns if not is_empty(row[column])):
            for path, value in leaves_in(row[column]):
                name = f"{column.heading}.{path}" if path else column.heading
                if is_empty(value) or is_harmless(name):
                    continue
                if (column, name) not in found:
                    name = name if len(found) < _MOST_PATHS else column.heading
                    found.setdefault((column, name), Contents(Heading(name)))
                contents = found[column, name]
                contents.filled += 1
                contents.values |= {value.strip()} if len(contents.values) <= _FEW else set()
                contents.kinds.update(_kinds_of(value, contents.heading.excuses_dates, now))
                contents.kinds.update(more_kinds(row, value) if more_kinds else [])
    for contents in found.values():
        contents.rows = rows
    return found


@lru_cache(1024, typed=True)
def _kinds_of(cell: str, any_date_will_do: bool, now: int) -> list[str]:
    text = visible(cell).strip()[:1024]
    is_a_date = dates.is_a_date(cell)
    if is_a_date or dates.is_a_timestamp(text):
        kind = "date" if is_a_date else "timestamp"
        return [kind] if any_date_will_do or dates.has_begun(text, now) else [kind, "future"]
    lower = text.lower()
    words = {plain(text), *re.findall(r"[^\W_]+", lower)[:8]}
    first = re.split(r"\s*[,;(:]| - ", lower)[0]  # As in "no (left in May)".
    kinds = {
        "true": lower in ("true", "false"),
        "yes": first in YES,
        "no": first in NO,
        "yes_or_no": first in MAY_BE_YES_OR_NO or _is_a_mark(text),
        "zero": text == "0",
        "digit": len(text) == 1 and text.isdigit(),
        "count": bool(re.fullmatch(r"[-$€£¥₩]?\d+([.,]\d+)*( ?(/|of) ?(\d+|∞))?", text)),
        "normal": status_of(text) == "active",
        "active": plain(text) in MAY_SAY_ACTIVE,
        "barred": may_say_barred(words, plain(text)) or lower == "infinity",
        "code_status": not CLOSED_CODE.isdisjoint([plain(text), *lower.split()[:1]]),
        "hash": looks_like_a_hash(text),
        "digest": could_be_a_hash(text),
        "secret": could_be_a_secret(text),
    }
    return [kind for kind, holds in kinds.items() if holds]


def _is_a_mark(text: str) -> bool:
    return len(text) <= 2 and not any(map(str.isalnum, text))
