"""Stops at a column that is not read and could restrict someone, until a person says what it is."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import typer

from onetime.accounts.foreign_hashes import looks_like_a_hash
from onetime.core.typed_text import visible
from onetime_tools.command.files import dates
from onetime_tools.command.files.headings import IGNORE, Column, fits, plain
from onetime_tools.command.files.json_files import leaves_in
from onetime_tools.command.files.sheet import Row, Sheet, option
from onetime_tools.command.files.spreadsheets import NO_VALUE
from onetime_tools.command.files.unread_headings import Heading
from onetime_tools.command.files.words import (
    CLOSED_CODE,
    LIVE_CODE,
    MAY_BE_A_STATUS,
    MAY_BE_YES_OR_NO,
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
    r"otpauth:.*|([A-Z2-7]{4} ?){4,}[A-Z2-7]*=*|(?=.*\d)([a-z2-7]{4} ?){4,}[a-z2-7]*=*"
    r"|(?=.*\d)(?=.*[A-Z])(?=.*[a-z])[A-Za-z\d]{20,}"
)
_MOST_PATHS = 2000


@dataclass
class Contents:
    """What a column holds, or one field of the JSON in it, in a fixed amount of memory."""

    heading: Heading
    kinds: Counter[str] = field(default_factory=Counter)
    filled: int = 0
    rows: int = 0

    def has(self, *kinds: str) -> bool:
        return any(self.kinds[kind] for kind in kinds)

    @property
    def is_yes_or_no(self) -> bool:
        """A letter or a digit may be something else, so those count only where nothing else is."""
        kinds, is_coded = self.kinds, self.has("zero") and self.kinds["digit"] == self.filled
        is_in_words = self.has("true") or 2 * kinds["yes_or_no"] >= self.filled
        return is_in_words or is_coded or kinds["yes_or_no"] + kinds["tick"] == self.filled


@dataclass(frozen=True)
class Doubt:
    holds: str
    fields: Sequence[str]
    """Those that it might be read as."""


Judge = Callable[[Contents], Doubt | None]
MoreKinds = Callable[[Row, str], Iterator[str]]


def could_be_a_hash(cell: str) -> bool:
    """Stricter than the API: in a file, a bare digest is likelier than a password like one."""
    text = visible(cell).strip()[:1024]
    return looks_like_a_hash(text) or any(
        p.fullmatch(text) for p in (_BARE_DIGEST, _UNPADDED_DIGEST)
    )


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
        is_users_own = sheet.system and fits(sheet.system.users_own, plain(name))
        is_alarming = contents.heading.is_alarming or contents.has("barred")
        if (is_alarming or not is_users_own) and (doubt := judge(contents)):
            is_whole = name == column.heading
            doubts.setdefault(column, (name, doubt if is_whole else Doubt(doubt.holds, [])))
    if doubts and not can_ask():
        raise CommandError("\n".join([*_advice(doubts), outcome]))
    for column, (name, doubt) in doubts.items():
        errors.print(printable(f"The column {name} seems to hold {doubt.holds}."), style="yellow")
        answers, answer = [*doubt.fields, IGNORE, "stop"], ""
        while answer not in answers:
            answer = typer.prompt(f"Read it as ({', '.join(answers)})", "stop", err=True).lower()
        if answer == "stop":
            raise CommandError(outcome)
        sheet.choose(answer, column)
        errors.print(printable(f"Next time, add {option(answer, column)}."), style="dim")


def _advice(doubts: Mapping[Column, tuple[str, Doubt]]) -> Iterator[str]:
    for column, (name, doubt) in doubts.items():
        advice = f"The column {name} seems to hold {doubt.holds}. "
        if doubt.fields:
            first, *others = doubt.fields
            advice += f"Read it with {option(first, column)}"
            advice += f" (or as {', '.join(others)}), or skip" if others else ", or skip"
        else:
            advice += "Put that in a column of its own, or skip"
        yield printable(f"{advice} it with {option(IGNORE, column)}.")


def _survey(
    sheet: Sheet, now: int, more_kinds: MoreKinds | None
) -> dict[tuple[Column, str], Contents]:
    harmless = sheet.system.harmless if sheet.system else ""

    @lru_cache(_MOST_PATHS)
    def is_harmless(name: str) -> bool:
        return fits(harmless, plain(name)) or Heading(name).excuses("text")

    columns = [column for column in sheet.unread if not is_harmless(column.heading)]
    found: dict[tuple[Column, str], Contents] = {}
    rows = 0
    for row in sheet.rows() if columns else []:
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
        "yes_or_no": first in MAY_BE_YES_OR_NO and len(first) > 1,
        "tick": lower in MAY_BE_YES_OR_NO
        if len(text) == 1 and text.isalnum()
        else _is_a_mark(text),
        "zero": text == "0",
        "digit": len(text) == 1 and text.isdigit(),
        "count": bool(re.fullmatch(r"-?\d+([.,]\d+)?( ?(/|of) ?(\d+|∞))?", text)),
        "future": lower in ("infinity", "forever", "permanent", "indefinite"),
        "active": status_of(text) == "active",
        "barred": not words.isdisjoint(MAY_BE_A_STATUS),
        "code_status": not words.isdisjoint(CLOSED_CODE) or plain(text) in LIVE_CODE,
        "hash": looks_like_a_hash(text),
        "digest": could_be_a_hash(text),
        "secret": bool(_APP_SECRET.fullmatch(text)),
    }
    return [kind for kind, holds in kinds.items() if holds]


def _is_a_mark(text: str) -> bool:
    return len(text) <= 2 and not any(map(str.isalnum, text))
