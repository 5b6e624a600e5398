"""Allowances of unconfirmed codes, for each country and each range of 10,000 numbers.

People enter the codes that they ask for, and SMS pumping does not. So a send takes one from an
allowance, a confirmation gives more back, and time moves it slowly back to where it started.

Sends only add to one counter, and confirmations to another, so neither can undo the other. A send
works out from an earlier read how high its counter may go, and makes that its write's condition.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from onetime.core.channels import Budget
from onetime.core.clock import DAY
from onetime.core.components import component
from onetime.core.policy import AllowancePolicy, AllowanceRule
from onetime.storage.items import Item
from onetime.storage.writes import Key

Side = Literal["public", "backend"]
"""Who asked. The backend passes on strangers' requests, so it has allowances too."""

BUDGET_KEPT = 2 * DAY
_DIGITS_IN_A_RANGE = 4


class Balance(NamedTuple):
    left: int
    refilled_at: int
    last_healthy_at: int
    """When a send last found it at least half full. This tells one shortage from the next."""


class Allowance(NamedTuple):
    """One allowance: its rule, and the attributes that hold it."""

    rule: AllowanceRule
    most: int
    name: str
    key: Key
    keep_until: int
    carried_over_from: Key | None = None
    """For one whose item lasts a day: the item of the day before."""

    @property
    def keys(self) -> list[Key]:
        return [key for key in (self.key, self.carried_over_from) if key]

    @property
    def spent(self) -> str:
        return f"{self.name}-"

    @property
    def earned(self) -> str:
        return f"{self.name}+"

    def balance(self, items: Mapping[Key, Item], now: int) -> Balance:
        stored = Balance(self.rule.start, now, now)
        for item in (items[key] for key in reversed(self.keys)):
            stored = Balance(*item.get(self.name, stored))
            stored = stored._replace(left=stored.left + self._net(item))

        steps = max(0, now - stored.refilled_at) // self.rule.refill_every
        left = _move(min(stored.left, self.most), towards=self.rule.start, by_at_most=steps)
        healthy_at = now if 2 * left >= self.rule.start else stored.last_healthy_at
        return Balance(left, stored.refilled_at + steps * self.rule.refill_every, healthy_at)

    def draw(self, items: Mapping[Key, Item], now: int) -> "Draw":
        item, balance = items[self.key], self.balance(items, now)
        # What is stored leaves out the two counters, which may have moved by then.
        stored = balance._replace(left=balance.left - self._net(item))
        return Draw(self, balance, item.get(self.spent, 0) + balance.left, {self.name: stored})

    def _net(self, item: Item) -> int:
        return int(item.get(self.earned, 0) - item.get(self.spent, 0))


class Draw(NamedTuple):
    """What a write needs to take one from an allowance."""

    allowance: Allowance
    balance: Balance
    most_spent: int
    also_set: Mapping[str, object]

    @property
    def limits(self) -> dict[str, int]:
        return {self.allowance.spent: self.most_spent}

    def is_used_up_in(self, item: Item) -> bool:
        return bool(item.get(self.allowance.spent, 0) >= self.most_spent)


class AllowanceEmptyError(Exception):
    def __init__(self, draw: Draw) -> None:
        super().__init__("The allowance has nothing left.")
        self.draw = draw


@component
class Allowances:
    policy: AllowancePolicy
    hourly_budget: int

    def of_range(self, range_id: str, side: Side, now: int) -> Allowance:
        rule = self.policy.range
        most = rule.start * self.policy.most_times_the_start
        keep_until = now + DAY + most * rule.refill_every  # By then it is back at its start.
        return Allowance(rule, most, side, Key(f"range#{range_id}"), keep_until)

    def of_country(self, country: str, side: Side, now: int) -> Allowance:
        """It is kept with the day's budget, so that one write spends from both."""
        rule = self.policy.country
        # A busy stack has more codes on their way at any moment, so it may earn more room.
        most = max(rule.start * self.policy.most_times_the_start, self.hourly_budget * 2 // 5)
        today, yesterday = budget_key(Budget.PHONE, now), budget_key(Budget.PHONE, now - DAY)
        name = f"{side[0]}{country}"  # Short, as in pKR, since every send writes this item.
        return Allowance(rule, most, name, today, now + BUDGET_KEPT, yesterday)

    def earned(self, *, is_first_in_a_day: bool) -> int:
        """One phone that confirms all day must not pay for pumping to other numbers."""
        return self.policy.earned_by_a_confirmation if is_first_in_a_day else 1


def _move(value: int, *, towards: int, by_at_most: int) -> int:
    if value < towards:
        return min(value + by_at_most, towards)
    return max(value - by_at_most, towards)


def range_of(number: str) -> str:
    return number[:-_DIGITS_IN_A_RANGE]


def budget_key(budget: Budget, now: int) -> Key:
    return Key(f"budget#{budget}", str(now - now % DAY))
