"""Limits on failed attempts, such as wrong passwords. A success costs nothing.

An attempt holds a place on each counter before its guess is judged, so parallel guesses cannot
exceed the limit. A failure keeps its places, any other outcome frees them, and a crashed function's
holds lapse. If running attempts fill a counter, the next attempt waits for their verdicts, since
they may all succeed.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from onetime.abuse.captcha import CaptchaResult
from onetime.abuse.windows import Window, Windows
from onetime.core import telemetry
from onetime.core.clock import Clock
from onetime.core.errors import UnavailableError
from onetime.core.policy import Limit
from onetime.storage.table import ConditionFailedError, ContentionError, Table, new_marker
from onetime.storage.writes import Item, Key, Update

HOLD_SECONDS = 30
"""Longer than any function can run."""

_HOLD = "hold:"
_TRIES = 25  # About four seconds in all.
_LONGEST_PAUSE_MS = 400


class CounterBusyError(ContentionError):
    """Running attempts kept a counter full for longer than this attempt can wait."""

    def __init__(self) -> None:
        super().__init__("limit:busy")


@dataclass
class Attempt:
    windows: Windows
    table: Table
    clock: Clock
    captcha: CaptchaResult
    _hold: str = field(default_factory=lambda: _HOLD + new_marker(), init=False)
    _held: list[Key] = field(default_factory=list, init=False)
    _held_together: list[Key] = field(default_factory=list, init=False)

    def count(self, name: Limit, subject: str | None) -> int:
        """Hold a place on the subject's counter, and return the failures that it already has.

        Raises:
            RefusedError: RATE_LIMITED or CAPTCHA_REQUIRED, because of earlier failures.
            UnavailableError: The count is unknown, so the attempt may not go on.
        """
        if subject is None:
            return 0
        window = self.windows.of(name, subject, self.clock.now())
        for tries in range(_TRIES):
            counter, now = self._take_place(window), self.clock.now()
            holds = {hold: at for hold, at in counter.items() if hold.startswith(_HOLD)}
            failures: int = counter["count"] - len(holds)
            if self._hold in holds:
                return failures
            if failures >= window.allowed(self.captcha):
                raise window.refusal(failures, self.captcha, now)
            lapsed = [hold for hold, at in holds.items() if at + HOLD_SECONDS <= now]
            for hold in lapsed:
                self._free(window.key, hold)
            if not lapsed:
                time.sleep(secrets.randbelow(min(25 << tries, _LONGEST_PAUSE_MS)) / 1000)
        raise CounterBusyError

    def count_all(self, *counters: tuple[Limit, str | None]) -> None:
        """Like `count` for each, but in one transaction if the last counter stands at zero.

        A transaction makes other writes to its items fail, so a source that is busy or guessing
        gets none. Name the caller's own counter last: the choice shows in the time that is taken.
        """
        now = self.clock.now()
        windows = [self.windows.of(name, subject, now) for name, subject in counters if subject]
        if counters[-1][1] and not self.table.get(windows[-1].key).get("count"):
            held, keys = self._held, [window.key for window in windows]
            self._held, self._held_together = held + keys, keys
            if self._write_together(list(map(self._holding, windows))):
                return
            self._held, self._held_together = held, []
        for name, subject in counters:
            self.count(name, subject)

    def fail(self) -> None:
        """Count the attempt as a failure. Call this before revealing that the guess was wrong."""
        held, self._held = self._held, []
        for key in held:
            self.table.update(Update(key, "REMOVE #hold", names={"hold": self._hold}))

    def fail_unless_repeated(self, guess: str) -> bool:
        """Call `fail` and return True, unless the first counter has already seen this guess."""
        write = Update(
            self._held[0],
            "SET #guess = :hold",
            when=["attribute_not_exists(#guess) OR #guess = :hold"],
            names={"guess": f"guess:{guess}"},
            values={"hold": self._hold},
        )
        is_new = True
        try:
            self.table.update(write)
        except ConditionFailedError:
            is_new = False
        finally:
            if is_new:  # Also in an outage, since the 503 reveals that the guess was wrong.
                self.fail()
        return is_new

    def give_back(self) -> None:
        together = [key for key in self._held if key in self._held_together]
        if self._write_together([_freeing(key, self._hold) for key in together]):
            self._held = [key for key in self._held if key not in together]
        while self._held:
            self._free(self._held[-1], self._hold)
            self._held.pop()

    def _write_together(self, writes: list[Update]) -> bool:
        """Try several writes as one transaction. If this returns False, none has been made."""
        with suppress(ConditionFailedError, ContentionError):
            if len(writes) > 1:
                self.table.transact(*writes, tries=1)
                return True
        return False

    def _holding(self, window: Window) -> Update:
        return Update(
            window.key,
            "SET #ttl = :ttl, #hold = :now ADD #count :one",
            when=["attribute_not_exists(#count) OR #count < :limit", "attribute_not_exists(#hold)"],
            names={"hold": self._hold},
            values={
                "ttl": window.keep_until,
                "now": self.clock.now(),
                "one": 1,
                "limit": window.allowed(self.captcha),
            },
        )

    def _take_place(self, window: Window) -> Item:
        """Try to hold a place. The returned counter has this attempt's hold if there was room."""
        self._held.append(window.key)  # Noted first: a write whose answer is lost may still apply.
        try:
            return self.table.update(self._holding(window))
        except ConditionFailedError as error:
            if self._hold not in error.item:
                self._held.pop()
            return error.item

    def _free(self, key: Key, hold: str) -> None:
        with suppress(ConditionFailedError):  # The hold has already been freed.
            self.table.update(_freeing(key, hold))


def _freeing(key: Key, hold: str) -> Update:
    return Update(
        key,
        "REMOVE #hold ADD #count :minus_one",
        when=["attribute_exists(#hold)"],
        names={"hold": hold},
        values={"minus_one": -1},
    )


@dataclass(frozen=True)
class Attempts:
    windows: Windows
    table: Table
    clock: Clock

    @contextmanager
    def begin(self, captcha: CaptchaResult) -> Iterator[Attempt]:
        """Make an attempt, which costs nothing unless its `fail` is called."""
        attempt = Attempt(self.windows, self.table, self.clock, captcha)
        try:
            yield attempt
        except Exception:
            _give_back_or_let_lapse(attempt)
            raise
        _give_back_or_let_lapse(attempt)


def _give_back_or_let_lapse(attempt: Attempt) -> None:
    try:
        attempt.give_back()
    except UnavailableError as error:
        telemetry.record_fault(error)
