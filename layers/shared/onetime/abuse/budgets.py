"""The stack's message budgets, which bound the bill whatever else fails.

One item counts a budget's day and its hours, in total and by country, so one write charges them
all. A large stack splits each budget into equal parts, one item each, and a message charges one.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple, Self

from onetime.core import telemetry
from onetime.core.channels import Budget
from onetime.core.clock import DAY, HOUR
from onetime.core.policy import CountryBudget, Policy
from onetime.core.settings import Settings
from onetime.core.telemetry import Metric
from onetime.storage.counters import Charge, Items
from onetime.storage.writes import Key

BUDGET_KEPT = 2 * DAY
LATER_COUNTRY_DIVISOR = 2
"""Divides the stack's budget to give the default for each of SmsCountries after the first."""

_SENDS_PER_SECOND_AND_PART = 100
# A part holds every country's counters, and a write costs by its item's size. So a stack with more
# countries than this needs more parts.
_COUNTRIES_PER_PART = 20
# Messages pick a part at random. Parts this large run out within a few percent of each other.
_SMALLEST_PART, _SMALLEST_PART_OF_A_COUNTRY = 25_000, 2_500
_WATCHED_FROM_PERCENT = 50  # From here every send is logged: an alarm clears without data.

Length = Literal["hour", "day"]
_SECONDS: dict[Length, int] = {"hour": HOUR, "day": DAY}


class Spender(Enum):
    """Who a message is for, which decides whether it may use the reserve: a budget's last fifth."""

    PUBLIC = auto()
    """An anonymous request, to any address. It may not use the reserve."""
    BACKEND = auto()
    """The backend may be passing on a stranger's request, so it may not use the reserve either."""
    OWNER = auto()
    """The address is on an account or has a recipient token. It gets a few reserve sends a day."""
    TRUSTED = auto()
    """The backend vouches for the user, so the message may use the whole reserve."""


Share = Callable[[int], int]
"""Takes a budget's size, and returns how much of it one class of message may use."""


def whole(size: int) -> int:
    return size


def before_reserve(size: int) -> int:
    return size - size // 5


def half(size: int) -> int:
    """The share for messages that bots may have asked for, which leaves the rest for people."""
    return (size + 1) // 2


class Period(NamedTuple):
    """One hour or day of the stack's budget, or of a country's, in one part.

    A surge adds a second counter, which is spent first. So starting a surge never takes room away,
    and after it ends, the normal budget lacks only what overflowed the surge's counter.
    """

    key: Key
    country: str
    """Empty for the budget of the whole stack."""
    length: Length
    starts_at: int
    size: int
    factor: int
    """What a surge multiplies the size by."""

    @property
    def ends_at(self) -> int:
        return self.starts_at + _SECONDS[self.length]

    def spent(self, items: Items) -> int:
        own, added = (int(items[self.key].get(name, 0)) for name in self._counters(self.starts_at))
        return own + min(added, (self.factor - 1) * self.size)

    def charge(self, items: Items, share: Share) -> Charge | None:
        """Make the charge for one message, or return None if this share of the period is spent."""
        own, added = self._counters(self.starts_at)
        # Every send writes this item, so a country's past hours are dropped to keep it small.
        is_a_countrys_hour = self.country and self.length == "hour"
        past = self._counters(self.starts_at - 2 * HOUR) if is_a_countrys_hour else ()
        for counter, times in ((added, self.factor - 1), (own, 1)):
            limit, keep_until = times * share(self.size), self.starts_at + BUDGET_KEPT
            if items[self.key].get(counter, 0) < limit:
                return Charge(self.key, counter, keep_until, limit, also_set=dict.fromkeys(past))
        return None

    def _counters(self, at: int) -> tuple[str, str]:
        own = self.country + ("day" if self.length == "day" else f"h{at % DAY // HOUR}")
        return own, f"{own}+"


@dataclass(frozen=True)
class Budgets:
    sizes: Mapping[Budget, Mapping[Length, int]]
    first_country: str | None
    country_budgets: Mapping[str, CountryBudget]
    sends_per_second: int
    count_of_countries: int

    @classmethod
    def build(cls, policy: Policy, stack: Settings) -> Self:
        return cls(
            sizes={
                Budget.PHONE: {"hour": stack.sms_per_hour, "day": stack.sms_per_day},
                Budget.MAIL: {"hour": stack.mails_per_hour},
            },
            first_country=stack.first_country,
            country_budgets=policy.country_budgets,
            sends_per_second=stack.sends_per_second,
            count_of_countries=len(stack.sms_countries),
        )

    def periods(
        self, budget: Budget, country: str, part: int, now: int, factor: int
    ) -> list[Period]:
        """List the periods that a message to this country is charged to."""
        shares = {"": (self.sizes[budget], self._count_parts(budget))}
        if own := self._sizes_for(country):
            shares[country] = own, len(self.parts(budget, country))
        key = budget_key(budget, now, part)
        return [
            Period(key, whose, length, now - now % _SECONDS[length], size // parts, factor)
            for whose, (sizes, parts) in shares.items()
            for length, size in sizes.items()
        ]

    def parts(self, budget: Budget, country: str) -> list[int]:
        """List the parts that a country's messages may charge. A small budget uses only a few."""
        of_all = self._count_parts(budget)
        smallest = min((self._sizes_for(country) or self.sizes[budget]).values())
        count = max(1, min(of_all, smallest // _SMALLEST_PART_OF_A_COUNTRY))
        first = int.from_bytes(country.encode())  # Spreads small countries over different parts.
        return [(first + number) % of_all for number in range(count)]

    def part(self, budget: Budget, country: str, random_number: int) -> int:
        parts = self.parts(budget, country)
        return parts[random_number % len(parts)]

    def hour_of_a_main_country(self, country: str) -> int | None:
        """Return the hourly budget of the first country or of one in `country_budgets`, or None."""
        if own := self.country_budgets.get(country):
            return own.per_hour
        return self.sizes[Budget.PHONE]["hour"] if country == self.first_country else None

    def _count_parts(self, budget: Budget) -> int:
        needed = math.ceil(self.sends_per_second / _SENDS_PER_SECOND_AND_PART)
        if budget is Budget.PHONE:
            needed *= math.ceil(self.count_of_countries / _COUNTRIES_PER_PART)
        return max(1, min(needed, min(self.sizes[budget].values()) // _SMALLEST_PART))

    def _sizes_for(self, country: str) -> Mapping[Length, int]:
        if own := self.country_budgets.get(country):
            return {"hour": own.per_hour, "day": own.per_day}
        if country in ("", self.first_country):
            return {}
        of_all = self.sizes[Budget.PHONE]
        return {length: max(1, size // LATER_COUNTRY_DIVISOR) for length, size in of_all.items()}


def budget_key(budget: Budget, now: int, part: int = 0) -> Key:
    return Key(f"budget#{budget}" + (f"#{part}" if part else ""), str(now - now % DAY))


def record_use(budget: Budget, periods: list[Period], items: Items) -> None:
    """Log the percentage used, but only when it rises or is high, since log bytes are billed."""
    before, percent = (
        max(100 * (p.spent(items) - this_one) // (p.size * p.factor) for p in periods)
        for this_one in (1, 0)
    )
    if percent > before or percent >= _WATCHED_FROM_PERCENT:
        telemetry.record("budget_used", {Metric.BUDGET_USED: percent}, channel=budget)
