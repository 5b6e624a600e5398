"""One day of requests for codes: honest people, and an attacker or a mishap."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Literal, Protocol

from onetime.addresses.address import Address
from onetime.core.clock import DAY, HOUR, MINUTE

COUNTRIES = {"KR": 85, "US": 14, "ID": 1}
"""Of a hundred honest people."""
OUTAGE = range(12 * HOUR, 12 * HOUR + 30 * MINUTE)

_PEOPLE, _ATTACKS = 2400, 10_000
_PATIENCE = 60  # Until someone whose SMS has not come asks again.


@dataclass(frozen=True)
class Ask:
    at: int
    """Seconds into the day."""
    who: Literal["honest", "neighbour", "attacker"]
    to: Address
    has_token: bool = False
    confirms_after: int | None = None
    is_resend: bool = False
    source: str | None = None
    """None for an address that nobody else has."""
    is_recovery: bool = False
    """It asks for a temporary password, for an account that has this number."""


class World(Protocol):
    """Something that decides. The clock is set before each call."""

    def set_clock(self, at: int) -> None: ...

    def send(self, ask: Ask) -> bool: ...

    def confirm(self, ask: Ask) -> None: ...


def play(asks: Sequence[Ask], world: World) -> list[tuple[Ask, bool]]:
    """Return each request in order, and whether it got its SMS."""
    due = [(ask.at, number, False) for number, ask in enumerate(asks)]
    heapq.heapify(due)
    decisions = []
    while due:
        at, number, is_confirmation = heapq.heappop(due)
        world.set_clock(at)
        ask = asks[number]
        if is_confirmation:
            world.confirm(ask)
            continue
        decisions.append((ask, sent := world.send(ask)))
        if sent and ask.confirms_after is not None:
            heapq.heappush(due, (at + ask.confirms_after, number, True))
    return decisions


@dataclass(frozen=True)
class Traffic:
    random: Random

    def newcomers(
        self,
        count: int,
        within: int = DAY,
        *,
        at: int = 0,
        country: str | None = None,
        late_by: int = 0,
        source: str | None = None,
    ) -> list[Ask]:
        """People with no recipient token. Their SMS may arrive late."""
        return [
            replace(
                ask,
                at=at + ask.at,
                to=self.number_in(country) if country else ask.to,
                has_token=False,
                confirms_after=ask.confirms_after and ask.confirms_after + late_by,
                source=source,
            )
            for ask in self.honest(count, within)
        ]

    def honest(
        self, count: int = _PEOPLE, within: int = DAY, confirming: float = 0.85
    ) -> list[Ask]:
        countries = self.random.choices(list(COUNTRIES), list(COUNTRIES.values()), k=count)
        return [
            self._person(self.random.randrange(within), self.number_in(c), confirming)
            for c in countries
        ]

    def attack(
        self, number: Callable[[], Address], *, confirms_after: int | None = None
    ) -> list[Ask]:
        return [
            Ask(
                self.random.randrange(HOUR, DAY),
                "attacker",
                number(),
                confirms_after=confirms_after,
            )
            for _ in range(_ATTACKS)
        ]

    def on_twenty_ranges(self) -> list[Ask]:
        ranges = [self.number_in("KR").value[:-4] for _ in range(20)]
        return self.attack(
            lambda: Address.phone(self.random.choice(ranges) + self._digits(4), "KR")
        )

    def all_over(self, country: str, *, confirms_after: int | None = None) -> list[Ask]:
        return self.attack(lambda: self.number_in(country), confirms_after=confirms_after)

    def from_five_sources(self, within: int | None = None) -> list[Ask]:
        """All over KR. With `within`, it all comes in that many seconds from noon."""
        return [
            replace(
                ask,
                at=12 * HOUR + self.random.randrange(within) if within else ask.at,
                source=f"192.0.2.{self.random.randrange(5)}",
            )
            for ask in self.all_over("KR")
        ]

    def on_ten_numbers(self) -> list[Ask]:
        numbers = [self.number_in("KR") for _ in range(10)]
        return self.attack(lambda: self.random.choice(numbers))

    def on_known_logins(self) -> list[Ask]:
        numbers = [self.number_in("KR") for _ in range(100)]
        asks = self.attack(lambda: self.random.choice(numbers))
        return [replace(ask, is_recovery=True) for ask in asks]

    def neighbours(self) -> list[Ask]:
        """Fifty colleagues with company phones, who are all new and so have no token."""
        block = self.number_in("KR").value[:-3]
        people = (
            self._person(
                9 * HOUR + self.random.randrange(5 * MINUTE),
                Address.phone(f"{block}{n:03}", "KR"),
                0.85,
            )
            for n in range(50)
        )
        return [replace(person, who="neighbour", has_token=False) for person in people]

    def with_outage(self, asks: list[Ask]) -> list[Ask]:
        """Those whose SMS does not come enter nothing, and ask twice more."""
        return [ask for ask in asks if ask.at not in OUTAGE] + [
            replace(ask, at=ask.at + n * _PATIENCE, confirms_after=None, is_resend=n > 0)
            for ask in asks
            if ask.at in OUTAGE
            for n in range(3)
        ]

    def number_in(self, country: str) -> Address:
        starts = {
            "KR": [f"+8210{digit}" for digit in "2346789"],
            "US": [f"+1{area}{digit}" for area in (212, 312, 415, 617, 713) for digit in "2346789"],
            "ID": [f"+6281{digit}1" for digit in "1235789"],
        }
        return Address.phone(
            self.random.choice(starts[country]) + self._digits(6 if country == "US" else 7), country
        )

    def _person(self, at: int, to: Address, confirming: float) -> Ask:
        confirms_after = self.random.randint(15, 45) if self.random.random() < confirming else None
        return Ask(at, "honest", to, self.random.random() < 0.3, confirms_after)

    def _digits(self, count: int) -> str:
        return f"{self.random.randrange(10**count):0{count}}"
