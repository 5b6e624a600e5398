"""The limiter that every feature shares. A limit is a line under [limits] and a call of `hit`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from onetime.abuse.captcha import Clearance
from onetime.abuse.counters import CounterFullError, count_one, uncount
from onetime.core import telemetry
from onetime.core.clock import HOUR, Clock
from onetime.core.errors import RateLimitedError, RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.core.policy import Limit
from onetime.core.table import Table
from onetime.core.writes import Key


@dataclass(frozen=True)
class Hit:
    key: Key
    count: int
    """In this window, this one included."""


Hits = list[Hit]


class Limiter(Protocol):
    def hit(self, name: str, subject: str | None, clearance: Clearance) -> Hits:
        """Count one against the subject, whether or not such a thing exists. None is not counted.

        Raises:
            RefusedError: RATE_LIMITED or CAPTCHA_REQUIRED, and nothing was counted.
            UnavailableError: The count is unknown, which is never a pass.
        """

    def check(self, name: str, subject: str | None, clearance: Clearance) -> None:
        """Raise what `hit` would, without counting."""

    def refund(self, hits: Hits) -> None:
        """Give hits back if the store allows. A success must not fail over a refund."""


@contextmanager
def all_or_none(limiter: Limiter) -> Iterator[Hits]:
    """Gather a request's hits, and give them back if a later counter refuses it."""
    hits: Hits = []
    try:
        yield hits
    except RefusedError:
        limiter.refund(hits)
        raise


@dataclass(frozen=True)
class TableLimiter:
    """Fixed windows. Each is an item of its own, so none has to be reset or seen to expire."""

    table: Table
    limits: Mapping[str, Limit]
    root: RootKey
    clock: Clock

    def hit(self, name: str, subject: str | None, clearance: Clearance) -> Hits:
        if subject is None:
            return []
        key, ends_at = self._window(name, subject)
        allowed = {"count": self._allowed(name, clearance)}
        try:
            counted = count_one(self.table, key, allowed, keep_until=ends_at + HOUR)
        except CounterFullError as full:
            raise self._refusal(name, full.counts["count"], ends_at, clearance) from None
        return [Hit(key, counted["count"])]

    def check(self, name: str, subject: str | None, clearance: Clearance) -> None:
        if subject is not None:
            key, ends_at = self._window(name, subject)
            count = self.table.get(key).get("count", 0)
            if count >= self._allowed(name, clearance):
                raise self._refusal(name, count, ends_at, clearance)

    def refund(self, hits: Hits) -> None:
        try:
            for hit in hits:
                uncount(self.table, hit.key)
        except UnavailableError as error:
            telemetry.record_fault(error, error.reason)

    def _window(self, name: str, subject: str) -> tuple[Key, int]:
        now, window = self.clock.now(), self.limits[name].window
        ends_at = now - now % window + window
        return Key(
            f"limit#{name}#{self.root.digest('limit', name, subject)}", str(ends_at)
        ), ends_at

    def _allowed(self, name: str, clearance: Clearance) -> int:
        return self.limits[name].with_captcha if clearance.solved else self.limits[name].limit

    def _refusal(self, name: str, count: int, ends_at: int, clearance: Clearance) -> RefusedError:
        if clearance.could_solve and count < self.limits[name].with_captcha:
            return clearance.demand(name)
        return RateLimitedError(name, wait=max(1, ends_at - self.clock.now()))
