"""The stack's message budgets, which bound the bill whatever else fails."""

from collections.abc import Mapping
from typing import NamedTuple

from onetime.abuse.allowances import BUDGET_KEPT, AllowanceEmptyError, Draw, budget_key
from onetime.abuse.captcha import Clearance
from onetime.abuse.counters import CounterFullError, Counters
from onetime.abuse.limiter import Limiter
from onetime.abuse.spenders import Spender
from onetime.addresses.address import Address
from onetime.core import telemetry
from onetime.core.channels import Budget, Channel
from onetime.core.clock import DAY, HOUR, Clock
from onetime.core.components import component
from onetime.core.errors import RateLimitedError, RefusedError, UnavailableError
from onetime.core.limits import Limit
from onetime.core.policy import CountryBudget
from onetime.core.telemetry import Metric
from onetime.storage.items import Item
from onetime.storage.table import Table
from onetime.storage.writes import Key

_WATCHED_FROM_PERCENT = 50  # An alarm needs a value in every period, or it clears.


class Spending(NamedTuple):
    """The counters to which one message has added one."""

    key: Key
    counters: list[str]
    keep_until: int


class _Period(NamedTuple):
    counter: str
    budget: int
    wait: int

    @property
    def before_reserve(self) -> int:
        return self.budget - self.budget // 5

    def share(self, spender: Spender, *, lacks_captcha: bool = False) -> int:
        """Where there is a captcha, bots get only half, so they cannot spend what people need."""
        if lacks_captcha:
            return (self.budget + 1) // 2
        return self.before_reserve if spender is Spender.PUBLIC else self.budget


@component
class Budgets:
    """One item holds a budget's day and its hours, also by country. One write spends from all."""

    table: Table
    counters: Counters
    limiter: Limiter
    budgets: Mapping[Budget, Mapping[int, int]]
    """By budget, then by the period's length."""
    first_country: str | None
    country_budgets: Mapping[str, CountryBudget]
    clock: Clock

    def spend(
        self,
        channel: Channel,
        to: Address,
        spender: Spender,
        clearance: Clearance,
        draw: Draw | None = None,
    ) -> Spending:
        """Count a message that is about to be handed to a provider, or refuse it.

        Raises:
            AllowanceEmptyError: `draw`, which is on the country's allowance, found nothing left.
        """
        if spender is not Spender.PUBLIC:
            clearance = Clearance()
        now = self.clock.now()
        key, keep_until = budget_key(channel.budget, now), now + BUDGET_KEPT
        periods = self._periods(channel, to.country, now)
        limits = {
            p.counter: p.share(spender, lacks_captcha=clearance.lacks_captcha) for p in periods
        }
        limits |= draw.limits if draw else {}
        # Every send writes this item, so a country's past hours are dropped to keep it small.
        tidying = {_hour(to.country, now - 2 * HOUR): None} if to.country else {}
        try:
            spent = self.counters.count(
                key,
                limits,
                keep_until=keep_until,
                also_set={**tidying, **(draw.also_set if draw else {})},
            )
        except CounterFullError as full:
            if draw and draw.is_used_up_in(full.counts):
                raise AllowanceEmptyError(draw) from None
            raise _refusal(channel, periods, full.counts, spender, clearance) from None

        spending = Spending(key, list(limits), keep_until)
        if spender is Spender.OWNER and any(spent[p.counter] > p.before_reserve for p in periods):
            try:
                self.limiter.hit(Limit.RESERVE_MESSAGES_PER_ADDRESS, to.value, clearance)
            except RefusedError:
                self.refund(spending)
                raise
        _record_use(channel, periods, spent)
        return spending

    def refund(self, spending: Spending) -> None:
        """Give back what nobody sent, or numbers that providers refuse could spend it all."""
        try:
            self.counters.take_back(spending.key, spending.counters, keep_until=spending.keep_until)
        except UnavailableError as error:  # The caller has a better answer than this one.
            telemetry.record_fault(error)

    def demand_captcha_if_low(
        self, channel: Channel, spender: Spender, clearance: Clearance
    ) -> None:
        """Ask for the captcha during the request. The worker that spends the budget cannot ask."""
        if spender is not Spender.BACKEND and clearance.lacks_captcha:
            now = self.clock.now()
            periods = self._periods(channel, "", now)
            spent = self.table.get(budget_key(channel.budget, now))
            if _used_up(periods, spent, spender, lacks_captcha=True):
                raise _refusal(channel, periods, spent, spender, clearance)

    def _periods(self, channel: Channel, country: str, now: int) -> list[_Period]:
        whole = self.budgets[channel.budget]
        sizes = {"": whole}
        if own := self.country_budgets.get(country):
            sizes[country] = {HOUR: own.per_hour, DAY: own.per_day}
        elif country not in ("", self.first_country):
            sizes[country] = {length: max(1, size // 2) for length, size in whole.items()}
        return [
            _Period(f"{of}day" if length == DAY else _hour(of, now), size, length - now % length)
            for of, by_length in sizes.items()
            for length, size in by_length.items()
        ]


def _record_use(channel: Channel, periods: list[_Period], spent: Item) -> None:
    """A line for every message would mostly repeat the last, and log bytes are billed."""
    before, percent = (
        max(100 * (spent[period.counter] - this_one) // period.budget for period in periods)
        for this_one in (1, 0)
    )
    if percent > before or percent >= _WATCHED_FROM_PERCENT:
        telemetry.record("budget_used", {Metric.BUDGET_USED: percent}, channel=channel.budget)


def _hour(country: str, now: int) -> str:
    return f"{country}h{now % DAY // HOUR}"


def _used_up(
    periods: list[_Period], spent: Item, spender: Spender, *, lacks_captcha: bool
) -> list[_Period]:
    return [
        period
        for period in periods
        if spent.get(period.counter, 0) >= period.share(spender, lacks_captcha=lacks_captcha)
    ]


def _refusal(
    channel: Channel, periods: list[_Period], spent: Item, spender: Spender, clearance: Clearance
) -> RefusedError:
    reason = f"{channel.budget}_budget"
    cannot_solve = clearance.lacks_captcha and not clearance.could_solve
    if used_up := _used_up(periods, spent, spender, lacks_captcha=cannot_solve):
        return RateLimitedError(reason, wait=max(period.wait for period in used_up))
    return clearance.demand(reason)
