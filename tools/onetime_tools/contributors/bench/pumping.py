"""What an attack on the SMS bill gets, and whom it keeps out, under the real rules."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from random import Random
from unittest.mock import Mock

from onetime.abuse.allowances import Allowances
from onetime.abuse.budgets import Budgets
from onetime.abuse.captcha import Clearance
from onetime.abuse.counters import CounterFullError, Counters
from onetime.abuse.limiter import Limiter
from onetime.abuse.spenders import Spender
from onetime.addresses.address import Address
from onetime.core.channels import Budget, Channel
from onetime.core.clock import DAY, HOUR, MINUTE
from onetime.core.components import component
from onetime.core.errors import RefusedError
from onetime.core.keys import RootKey
from onetime.core.limits import Limit
from onetime.core.policy import load_policy
from onetime.delivery.counting import pay_out
from onetime.delivery.counts import Count, Earning
from onetime.delivery.pumping import Charge, CodeToCharge, PumpingGuard
from onetime.delivery.shortages import Shortages
from onetime.storage.items import Item
from onetime.storage.table import Table
from onetime.storage.writes import Key
from onetime_tools.contributors.bench.harness import Figure
from onetime_tools.contributors.bench.traffic import OUTAGE, Ask, Traffic, play
from onetime_tools.local.template import document

MIDNIGHT = 21_000 * DAY
_SEEDS = 3


@component
class _CountersInMemory(Counters):
    """Does to a dictionary what the real one does to the table."""

    items: dict[Key, Item] = field(default_factory=lambda: defaultdict(dict))

    def _write(
        self,
        key: Key,
        amounts: Mapping[str, int],
        limits: Mapping[str, int],
        keep_until: int,
        also_set: Mapping[str, object],
    ) -> Item:
        item = self.items[key]
        if any(name in item and item[name] >= limit for name, limit in limits.items()):
            raise CounterFullError(item)
        changed = {**item, **also_set} | {
            name: item.get(name, 0) + n for name, n in amounts.items()
        }
        self.items[key] = {name: value for name, value in changed.items() if value is not None}
        return self.items[key]


class Rules:
    """The stack's own guard, budgets and payouts, with default settings and without the table."""

    def __init__(self, start: int = MIDNIGHT) -> None:
        policy, root = load_policy({}), RootKey("bench")
        defaults = {name: spec["Default"] for name, spec in document()["Parameters"].items()}
        sizes = {Budget.PHONE: {HOUR: defaults["SmsPerHour"], DAY: defaults["SmsPerDay"]}}
        no_table = Mock(spec=Table)
        self._start = self._now = start
        self._counters = _CountersInMemory(no_table, self)
        self._allowances = Allowances(policy.allowances, defaults["SmsPerHour"])
        limiter = Limiter(no_table, self._counters, policy.limits, root, self)
        self._guard = PumpingGuard(
            allowances=self._allowances,
            budgets=Budgets(no_table, self._counters, limiter, sizes, "KR", {}, self),
            counters=self._counters,
            shortages=Mock(spec=Shortages),
            number_block=policy.limits[Limit.SMS_PER_NUMBER_BLOCK],
            root=root,
        )
        self._charges: dict[Ask, Charge] = {}
        self._confirmed: set[Address] = set()

    def now(self) -> int:
        return self._now

    def set_clock(self, at: int) -> None:
        self._now = self._start + at

    def send(self, ask: Ask) -> bool:
        items = {key: self._counters.items[key] for key in self._guard.keys_for(ask.to, self._now)}
        spender = Spender.OWNER if ask.has_token else Spender.PUBLIC
        code = CodeToCharge(Channel.SMS, ask.to, spender, False, Clearance(), items, self._now)
        try:
            self._charges[ask] = self._guard.charge(code)
        except RefusedError:
            return False
        return True

    def confirm(self, ask: Ask) -> None:
        if range_id := self._charges[ask].range_id:
            earning = Earning(
                range_id=range_id, side="public", is_first_in_a_day=ask.to not in self._confirmed
            )
            count = Count(
                what="confirmed",
                at=self._now,
                channel=Channel.SMS,
                country=ask.to.country,
                earning=earning,
            )
            pay_out([count], self._allowances, self._counters, self._now)
            self._confirmed.add(ask.to)


@dataclass(frozen=True)
class Day:
    name: str
    asks: Callable[[Traffic], list[Ask]]
    most_sms: int | None
    """That the attacker may get."""
    whom: str
    counts: Callable[[Ask], bool]
    least_served: float
    """Percent of the honest people that `counts` picks."""

    def result(self, seed: int, start: int = MIDNIGHT) -> tuple[int, float]:
        decisions = play(self.asks(Traffic(Random(seed))), Rules(start))
        served = [sent for ask, sent in decisions if ask.who != "attacker" and self.counts(ask)]
        pumped = sum(sent for ask, sent in decisions if ask.who == "attacker")
        return pumped, 100 * sum(served) / len(served)


DAYS = [
    Day(
        "20 ranges of KR numbers",
        lambda t: t.honest() + t.on_twenty_ranges(),
        400,
        "of all",
        lambda ask: True,
        99,
    ),
    Day(
        "All over ID",
        lambda t: t.honest() + t.all_over("ID"),
        400,
        "in KR and US, or with a token",
        lambda ask: ask.to.country != "ID" or ask.has_token,
        99.9,
    ),
    Day(
        "All over KR",
        lambda t: t.honest() + t.all_over("KR"),
        2700,
        "elsewhere, or with a token",
        lambda ask: ask.to.country != "KR" or ask.has_token,
        99.9,
    ),
    Day(
        "All over ID, confirming each code",
        lambda t: t.honest() + t.all_over("ID", confirms_after=10),
        2500,
        "in KR",
        lambda ask: ask.to.country == "KR",
        85,
    ),
    Day(
        "None; 600 more people in ten minutes",
        lambda t: t.honest(confirming=0.6) + t.honest(600, 10 * MINUTE, confirming=0.6),
        None,
        "of all",
        lambda ask: True,
        99.9,
    ),
    Day(
        "None; 50 neighbouring numbers in five minutes",
        lambda t: t.honest() + t.neighbours(),
        None,
        "of those",
        lambda ask: ask.who == "neighbour",
        95,
    ),
    Day(
        "None; no SMS arrives for half an hour",
        lambda t: t.with_outage(t.honest(confirming=0.6)),
        None,
        "outside that time",
        lambda ask: ask.at not in OUTAGE and not ask.is_resend,
        99.9,
    ),
]


def pumping() -> Iterator[Figure]:
    """Each figure is the worst of a few seeded days."""
    for day in DAYS:
        pumped, served = zip(*map(day.result, range(_SEEDS)), strict=True)
        if day.most_sms:
            yield Figure(day.name, max(pumped), " SMS", day.most_sms, "that the attacker gets")
        name = "" if day.most_sms else day.name
        yield Figure(name, min(served), "%", day.least_served, f"served, {day.whom}", is_floor=True)
