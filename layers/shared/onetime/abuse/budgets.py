"""The stack's message budgets, which bound the bill whatever else fails."""

from collections.abc import Mapping
from dataclasses import dataclass

from onetime.abuse.captcha import Clearance
from onetime.abuse.counters import CounterFullError, count_one
from onetime.core import telemetry
from onetime.core.clock import DAY, HOUR, Clock
from onetime.core.errors import RateLimitedError
from onetime.core.items import Item
from onetime.core.models import Channel
from onetime.core.table import Table
from onetime.core.telemetry import Metric
from onetime.core.writes import Key


@dataclass(frozen=True)
class _Period:
    counter: str
    budget: int
    wait: int

    @property
    def half(self) -> int:
        return (self.budget + 1) // 2


@dataclass(frozen=True)
class Budgets:
    """One item holds a channel's day and each of its hours, so one write spends from both."""

    table: Table
    budgets: Mapping[str, Mapping[int, int]]
    """By channel, then by the period's length."""
    clock: Clock

    def spend(self, channel: Channel, clearance: Clearance) -> None:
        """Count a message that is about to be handed to a provider, or refuse it.

        A request that lacks the stack's captcha may use only the first half of a budget, so that
        bots cannot spend what people need.
        """
        now = self.clock.now()
        periods = self._periods(channel, now)
        limits = {p.counter: p.half if clearance.lacks_captcha else p.budget for p in periods}
        try:
            spent = count_one(self.table, _key(channel, now), limits, keep_until=now + 2 * DAY)
        except CounterFullError as full:
            raise _refusal(channel, periods, full.counts, clearance) from None
        percent = max(100 * spent[period.counter] // period.budget for period in periods)
        telemetry.record("budget_spent", {Metric.BUDGET_USED: percent}, channel=channel)

    def demand_captcha_if_low(self, channel: Channel, clearance: Clearance) -> None:
        """Tell a caller now what `spend` would tell a worker later, when nobody is listening."""
        if clearance.lacks_captcha:
            now = self.clock.now()
            periods, spent = self._periods(channel, now), self.table.get(_key(channel, now))
            if any(spent.get(period.counter, 0) >= period.half for period in periods):
                raise _refusal(channel, periods, spent, clearance)

    def _periods(self, channel: Channel, now: int) -> list[_Period]:
        return [
            _Period(
                "day" if length == DAY else f"h{now % DAY // HOUR}", budget, length - now % length
            )
            for length, budget in self.budgets[channel].items()
        ]


def _refusal(
    channel: Channel, periods: list[_Period], spent: Item, clearance: Clearance
) -> Exception:
    reason = f"{channel}_budget"
    empty = [p for p in periods if spent.get(p.counter, 0) >= p.budget]
    if clearance.could_solve and not empty:
        return clearance.demand(reason)
    if clearance.lacks_captcha and not clearance.could_solve:
        empty = [p for p in periods if spent.get(p.counter, 0) >= p.half]
    return RateLimitedError(reason, wait=max(period.wait for period in empty))


def _key(channel: Channel, now: int) -> Key:
    return Key(f"budget#{channel}", str(now - now % DAY))
