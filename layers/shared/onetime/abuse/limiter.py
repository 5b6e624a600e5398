"""The limiter that every feature shares. A limit is a line under [limits] and a call of `hit`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from onetime.abuse.captcha import Clearance
from onetime.abuse.counters import CounterFullError, count_one, uncount
from onetime.core.clock import HOUR, Clock
from onetime.core.errors import RateLimitedError
from onetime.core.keys import RootKey
from onetime.core.policy import Limit
from onetime.core.table import Table
from onetime.core.writes import Key

Hits = list[Key]
"""The counters that a request has added to."""


class Limiter(Protocol):
    def hit(self, name: str, subject: str | None, clearance: Clearance) -> Hits:
        """Count one against the subject, whether or not such a thing exists. None is not counted.

        Raises:
            RefusedError: RATE_LIMITED or CAPTCHA_REQUIRED, and nothing was counted.
            UnavailableError: The count is unknown, which is never a pass.
        """

    def refund(self, hits: Hits) -> None: ...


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
        limit, now = self.limits[name], self.clock.now()
        ends_at = now - now % limit.window + limit.window
        key = Key(f"limit#{name}#{self.root.digest('limit', name, subject)}", str(ends_at))
        allowed = limit.with_captcha if clearance.solved else limit.limit
        try:
            count_one(self.table, key, {"count": allowed}, keep_until=ends_at + HOUR)
        except CounterFullError as full:
            if clearance.could_solve and full.counts["count"] < limit.with_captcha:
                raise clearance.demand(name) from None
            raise RateLimitedError(name, wait=ends_at - now) from None
        return [key]

    def refund(self, hits: Hits) -> None:
        for key in hits:
            uncount(self.table, key)
