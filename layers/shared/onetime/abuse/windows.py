"""Fixed-window rate limits, as set under [limits] in the policy."""

from dataclasses import dataclass
from typing import NamedTuple

from onetime.abuse.captcha import CaptchaResult
from onetime.core.clock import HOUR
from onetime.core.errors import RateLimitedError, RefusedError
from onetime.core.keys import RootKey
from onetime.core.policy import Limit, LimitPolicy, Policy
from onetime.storage.counters import Charge, Items
from onetime.storage.writes import Key

_MOST_TIDIED = 50  # Old counters removed per write, to fit DynamoDB's 4 KB expression limit.


def counter_partition(name: Limit, subject: str, root: RootKey) -> str:
    return f"limit#{name}#{root.digest('limit', name, subject)}"


def end_of_window(counter: str) -> int | None:
    """Read the end time from a counter named `label@time`. None for any other attribute."""
    _, at, ends_at = counter.partition("@")
    return int(ends_at) if at else None


class Window(NamedTuple):
    """One subject's counter under one limit, for one stretch of time."""

    name: Limit
    limit: LimitPolicy
    key: Key
    counter: str
    ends_at: int
    keep_until: int
    factor: int = 1
    """What a surge multiplies the limit by."""
    kept: int = 0
    """How many places this request has to leave for others."""

    def count(self, items: Items) -> int:
        return int(items[self.key].get(self.counter, 0))

    def allowed(self, captcha: CaptchaResult) -> int:
        limit = self.limit.with_captcha if captcha.solved else self.limit.limit
        return self.factor * limit - self.kept

    def refusal(
        self, count: int, captcha: CaptchaResult, now: int, soon: int | None = None
    ) -> RefusedError:
        if captcha.could_solve and count < self.factor * self.limit.with_captcha - self.kept:
            return captcha.demand(self.name)
        return RateLimitedError(self.name, wait=max(1, self.ends_at - now), soon=soon)

    def require_room(
        self, items: Items, captcha: CaptchaResult, now: int, soon: int | None = None
    ) -> None:
        if self.count(items) >= self.allowed(captcha):
            raise self.refusal(self.count(items), captcha, now, soon)

    def charge(
        self, items: Items, captcha: CaptchaResult, now: int, soon: int | None = None
    ) -> Charge:
        """Take a place in the window, or raise RATE_LIMITED or CAPTCHA_REQUIRED."""
        self.require_room(items, captcha, now, soon)
        limit, tidying = self.allowed(captcha), self.tidying(items, now)
        return Charge(self.key, self.counter, self.keep_until, limit, also_set=tidying)

    def tidying(self, items: Items, now: int) -> dict[str, None]:
        """Name the counters of windows that are over, for a write to remove."""
        over = [name for name in items[self.key] if (end_of_window(name) or now) < now]
        return dict.fromkeys(over[:_MOST_TIDIED])


@dataclass(frozen=True)
class Windows:
    """Each window has a counter of its own, so none ever has to be reset."""

    policy: Policy
    root: RootKey

    def of(self, name: Limit, subject: str, now: int) -> Window:
        """Return the current window, in an item of its own."""
        ends_at = self._end(name, now)
        key = Key(counter_partition(name, subject, self.root), str(ends_at))
        return Window(name, self.policy.limits[name], key, "count", ends_at, ends_at + HOUR)

    def inside(
        self, key: Key, keep_until: int, name: Limit, label: str, now: int, factor: int
    ) -> Window:
        """Return the current window, in an item that the same request writes anyway."""
        ends_at = self._end(name, now)
        keep_until = max(keep_until, ends_at + HOUR)
        counter = f"{label}@{ends_at}"
        return Window(name, self.policy.limits[name], key, counter, ends_at, keep_until, factor)

    def _end(self, name: Limit, now: int) -> int:
        length = self.policy.limits[name].window
        return now - now % length + length
