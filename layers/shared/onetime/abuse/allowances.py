"""Allowances of unconfirmed codes: token buckets that confirmations refill.

People enter the codes that they ask for, and SMS pumping does not. So a send takes one from an
allowance, a confirmation gives more back, and time moves it slowly back to where it started.

Sends add to one counter and confirmations to another, so neither overwrites the other. A send reads
the item, works out how high its counter may go, and makes that its write's condition.
"""

import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from onetime.abuse.budgets import BUDGET_KEPT, Budgets, budget_key
from onetime.abuse.windows import end_of_window
from onetime.core.channels import Budget
from onetime.core.clock import DAY, HOUR
from onetime.core.models import Model
from onetime.core.policy import AllowancePolicy, AllowanceRule
from onetime.storage.counters import Charge, Items
from onetime.storage.writes import Item, Key

Side = Literal["public", "backend"]
"""Who asked. The backend passes on strangers' requests, so it has allowances too."""

CONFIRMED_AT = "confirmed_at"
"""The attribute of a source's item that holds when a message it asked for was last confirmed."""
SMALLEST_COUNTRY_ALLOWANCE = 100
LATER_ALLOWANCE_DIVISOR = 10
_COUNTRY_REFILL_EVERY = 360


class Earning(Model):
    """Names the limits to credit when a message is confirmed."""

    place_at_source: str | None = None
    range_id: str | None = None
    """Set only if the message was charged to allowances."""
    country: str = ""
    side: Side = "public"
    is_first_in_a_day: bool = False


class Balance(NamedTuple):
    left: int
    refilled_at: int
    last_healthy_at: int
    """When a send last found the allowance at least half full. This separates two shortages."""
    last_drawn_at: int = 0
    start: int | None = None
    """The allowance's `start` when this was stored, so that a changed `start` applies at once."""


class Allowance(NamedTuple):
    name: str
    """The name of the attribute that holds the balance."""
    key: Key
    keep_until: int
    start: int
    """The balance that a new allowance has, and that time moves it back towards."""
    most: int
    refill_every: int
    refill_by: int = 1
    carried_over_from: Key | None = None
    """The previous day's item, for an allowance whose item changes daily."""
    start_in_format_6: int | None = None
    """The `start` to assume for a balance of stored format 6, which did not record it."""

    @property
    def keys(self) -> list[Key]:
        return [key for key in (self.key, self.carried_over_from) if key]

    def times(self, factor: int) -> "Allowance":
        return self._replace(
            start=self.start * factor, most=self.most * factor, refill_by=self.refill_by * factor
        )

    def balance(self, items: Items, now: int) -> Balance:
        stored = Balance(self.start, now, now, start=self.start)
        for item in (items[key] for key in reversed(self.keys)):
            stored = Balance(*item.get(self.name, stored))
            stored = stored._replace(left=stored.left + self._net(item))

        raised_by = self.start - (stored.start or self.start_in_format_6 or self.start)
        # When a surge ends, what was drawn during it comes out of what the surge had added.
        left = max(stored.left + raised_by, min(stored.left, self.start))
        left = max(0, min(self.most, left))
        steps = max(0, now - stored.refilled_at) // self.refill_every
        left = _move(left, towards=self.start, by_at_most=steps * self.refill_by)
        return Balance(
            left=left,
            refilled_at=stored.refilled_at + steps * self.refill_every,
            last_healthy_at=now if 2 * left >= self.start else stored.last_healthy_at,
            last_drawn_at=stored.last_drawn_at,
            start=self.start,
        )

    def refilled_to(self, needed: int, balance: Balance) -> int:
        """Return the time at which refills alone bring the balance up to `needed`."""
        steps = -((balance.left - needed) // self.refill_by)
        return balance.refilled_at + steps * self.refill_every

    def charge(self, items: Items, balance: Balance, now: int, *, leaving: int = 0) -> Charge:
        """Make the charge that takes one token, provided that `leaving` tokens remain."""
        item, spent = items[self.key], f"{self.name}-"
        # Store the balance without the two counters, since other writes may change them meanwhile.
        stored = balance._replace(left=balance.left - self._net(item), last_drawn_at=now)
        limit = item.get(spent, 0) + balance.left - leaving
        return Charge(self.key, spent, self.keep_until, limit, also_set={self.name: stored})

    def earning(self, amount: int) -> Charge:
        return Charge(self.key, f"{self.name}+", self.keep_until, amount=amount)

    def refilling(self, items: Items, now: int) -> Charge:
        """Make the charge that tops the balance up to `start`."""
        balance = self.balance(items, now)
        stored = balance._replace(left=balance.left - self._net(items[self.key]))
        return self.earning(max(0, self.start - balance.left))._replace(
            also_set={self.name: stored}
        )

    def _net(self, item: Item) -> int:
        return int(item.get(f"{self.name}+", 0) - item.get(f"{self.name}-", 0))


@dataclass(frozen=True)
class Allowances:
    policy: AllowancePolicy
    budgets: Budgets

    def of_source(self, network_id: str, now: int) -> Allowance:
        return self._fixed("codes", Key(f"source#{network_id}"), self.policy.source, now)

    def of_range(self, range_id: str, side: Side, now: int) -> Allowance:
        return self._fixed(side, Key(f"range#{range_id}"), self.policy.range, now)

    def of_country(self, country: str, side: Side, part: int, now: int) -> Allowance:
        """Size a country's allowance from the budgets. It shares their item, to save a write."""
        of_all, own = (
            self.budgets.sizes[Budget.PHONE]["hour"],
            self.budgets.hour_of_a_main_country(country),
        )
        parts, rule = len(self.budgets.parts(Budget.PHONE, country)), self.policy.country
        usual = math.ceil(own * 3 / 5) if own else of_all // LATER_ALLOWANCE_DIVISOR
        start = rule.start or max(SMALLEST_COUNTRY_ALLOWANCE, usual)
        a_hundredth_an_hour = (own or of_all) / 100 * _COUNTRY_REFILL_EVERY / HOUR
        return Allowance(
            name=f"{side[0]}{country}",  # Short, as in pKR, since every send writes this item.
            key=budget_key(Budget.PHONE, now, part),
            keep_until=now + BUDGET_KEPT,
            start=math.ceil(start / parts),
            most=math.ceil(max(start, of_all * 2 // 5) / parts),
            refill_every=rule.refill_every or _COUNTRY_REFILL_EVERY,
            refill_by=1 if rule.refill_every else math.ceil(a_hundredth_an_hour / parts),
            carried_over_from=budget_key(Budget.PHONE, now - DAY, part),
            start_in_format_6=rule.start or SMALLEST_COUNTRY_ALLOWANCE,
        )

    def paying(self, earnings: Sequence[Earning], now: int) -> list[Charge]:
        """Make the charges that credit the limits which these confirmed messages used."""
        charges, random_number = [], secrets.randbits(16)
        for earning in earnings:
            # One phone that confirms all day must not pay for pumping to other numbers.
            earns_more = earning.range_id and earning.is_first_in_a_day
            amount = self.policy.earned_by_a_confirmation if earns_more else 1
            allowances = []
            if earning.range_id:
                part = self.budgets.part(Budget.PHONE, earning.country, random_number)
                allowances.append(self.of_range(earning.range_id, earning.side, now))
                allowances.append(self.of_country(earning.country, earning.side, part, now))
            if earning.place_at_source:
                network_id, _, counter = earning.place_at_source.partition("#")
                home = self.of_source(network_id, now)
                allowances += [home] if earning.range_id else []
                if (end_of_window(counter) or 0) > now:
                    place = Charge(home.key, counter, home.keep_until, amount=-amount)
                    charges.append(place._replace(also_set={CONFIRMED_AT: now}))
            charges += [allowance.earning(amount) for allowance in allowances]
        return charges

    def _fixed(self, name: str, key: Key, rule: AllowanceRule, now: int) -> Allowance:
        most = rule.start * self.policy.most_times_the_start
        keep_until = now + DAY + most * rule.refill_every  # By then it is back at its start.
        return Allowance(name, key, keep_until, rule.start, most, rule.refill_every)


def _move(value: int, *, towards: int, by_at_most: int) -> int:
    if value < towards:
        return min(value + by_at_most, towards)
    return max(value - by_at_most, towards)
