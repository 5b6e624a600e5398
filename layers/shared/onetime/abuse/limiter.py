"""The limiter that every feature shares. It counts requests in fixed windows."""

from collections.abc import Mapping
from typing import NamedTuple

from onetime.abuse.captcha import Clearance
from onetime.abuse.counters import CounterFullError, Counters
from onetime.core import telemetry
from onetime.core.clock import HOUR, Clock
from onetime.core.components import component
from onetime.core.errors import RateLimitedError, RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.core.limits import Limit
from onetime.core.policy import LimitPolicy
from onetime.storage.table import Table
from onetime.storage.writes import Key


def counter_partition(name: Limit, subject: str, root: RootKey) -> str:
    return f"limit#{name}#{root.digest('limit', name, subject)}"


class Window(NamedTuple):
    """One subject's counter under one limit, for one stretch of time."""

    name: Limit
    limit: LimitPolicy
    key: Key
    ends_at: int

    @property
    def keep_until(self) -> int:
        return self.ends_at + HOUR

    def allowed(self, clearance: Clearance) -> int:
        return self.limit.with_captcha if clearance.solved else self.limit.limit

    def refusal(self, count: int, clearance: Clearance, now: int) -> RefusedError:
        if clearance.could_solve and count < self.limit.with_captcha:
            return clearance.demand(self.name)
        return RateLimitedError(self.name, wait=max(1, self.ends_at - now))


@component
class Hit:
    window: Window
    count: int
    """In this window, this one included."""


Hits = list[Hit]


@component
class Limiter:
    """Each window is an item of its own, so no counter ever has to be reset."""

    table: Table
    counters: Counters
    limits: Mapping[str, LimitPolicy]
    root: RootKey
    clock: Clock

    def hit(self, name: Limit, subject: str | None, clearance: Clearance) -> Hits:
        """Count one against the subject, whether or not such a thing exists. None is not counted.

        Raises:
            RefusedError: RATE_LIMITED or CAPTCHA_REQUIRED, and nothing was counted.
            UnavailableError: The count is unknown, which is never a pass.
        """
        if subject is None:
            return []
        window = self.window(name, subject)
        allowed = {"count": window.allowed(clearance)}
        try:
            counted = self.counters.count(window.key, allowed, keep_until=window.keep_until)
        except CounterFullError as full:
            raise window.refusal(full.counts["count"], clearance, self.clock.now()) from None
        return [Hit(window, counted["count"])]

    def check(self, name: Limit, subject: str | None, clearance: Clearance) -> None:
        """Raise what `hit` would, without counting."""
        if subject is not None:
            window = self.window(name, subject)
            count = self.table.get(window.key).get("count", 0)
            if count >= window.allowed(clearance):
                raise window.refusal(count, clearance, self.clock.now())

    def refund(self, hits: Hits) -> None:
        """Give hits back if the store allows. A success must not fail over a refund."""
        try:
            for hit in hits:
                self.counters.take_back(hit.window.key, ["count"], keep_until=hit.window.keep_until)
        except UnavailableError as error:
            telemetry.record_fault(error)

    def window(self, name: Limit, subject: str) -> Window:
        now, limit = self.clock.now(), self.limits[name]
        ends_at = now - now % limit.window + limit.window
        key = Key(counter_partition(name, subject, self.root), str(ends_at))
        return Window(name, limit, key, ends_at)
