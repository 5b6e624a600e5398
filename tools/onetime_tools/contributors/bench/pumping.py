"""What an attack on the SMS bill gets, and whom it keeps out, under the real rules."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple

from onetime.abuse import send_limits
from onetime.abuse.allowances import Allowances, Earning
from onetime.abuse.budgets import Budgets, Spender
from onetime.abuse.captcha import CaptchaResult, CaptchaStatus
from onetime.abuse.send_limits import SendLimits
from onetime.abuse.windows import Windows
from onetime.accounts.temporary_password import TemporaryPassword
from onetime.addresses.address import Address
from onetime.codes.state import LaneState
from onetime.core.channels import Channel
from onetime.core.clock import DAY, HOUR, MINUTE
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.policy import load_policy
from onetime.core.settings import Settings
from onetime.storage.counters import Charge
from onetime.storage.writes import Item, Key
from onetime_tools.command import capacity
from onetime_tools.contributors.bench.harness import Figure
from onetime_tools.contributors.bench.traffic import COUNTRIES, OUTAGE, Ask, Traffic, play
from onetime_tools.local.template import REGION, Template

MIDNIGHT = 21_000 * DAY
_SEEDS = 3


class Rules:
    """The stack's own limits, windows and payouts, with a dictionary in place of the table.

    With the captcha on, people solve one when they are asked to, and the attacker cannot.
    """

    def __init__(
        self, start: int = MIDNIGHT, parameters: Mapping[str, str] = {}, *, captcha: bool = False
    ) -> None:
        template = Template("bench", {"SmsCountries": ",".join(COUNTRIES), **parameters})
        stack = Settings.model_validate(template.environment() | {"AWS_REGION": REGION})
        self._policy, root = load_policy({}), RootKey("bench")
        budgets = Budgets.build(self._policy, stack)
        self._limits = SendLimits(
            windows=Windows(self._policy, root),
            budgets=budgets,
            allowances=Allowances(self._policy.allowances, budgets),
            codes=self._policy.codes,
            stack=stack,
            root=root,
        )
        self._start = self._now = start
        self._standing = CaptchaStatus.UNSOLVED if captcha else CaptchaStatus.NO_CAPTCHA
        self._items: dict[Key, Item] = defaultdict(dict)
        self._unconfirmed: dict[tuple[Address, bool], list[int]] = defaultdict(list)
        self._tried_at: dict[tuple[Address, bool], list[int]] = defaultdict(list)
        self._temporary: dict[Address, TemporaryPassword] = {}
        self._earnings: dict[Ask, Earning] = {}
        self._confirmed: set[Address] = set()

    def set_clock(self, at: int) -> None:
        self._now = self._start + at

    def send(self, ask: Ask) -> bool:
        attempt = self._recover if ask.is_recovery else self._send_code
        for standing in (self._standing, CaptchaStatus.SOLVED):
            try:
                return attempt(ask, CaptchaResult(standing))
            except RefusedError as refusal:
                if refusal.code is not Refusal.CAPTCHA_REQUIRED or ask.who == "attacker":
                    break
        return False

    def confirm(self, ask: Ask) -> None:
        earning = self._earnings[ask].model_copy(
            update={"is_first_in_a_day": ask.to not in self._confirmed}
        )
        self._apply(self._limits.allowances.paying([earning], self._now))
        self._unconfirmed[ask.to, ask.has_token].clear()
        if earning.range_id:
            self._confirmed.add(ask.to)

    def _send_code(self, ask: Ask, captcha: CaptchaResult) -> bool:
        sends, limits = self._unconfirmed[ask.to, ask.has_token], self._limits
        asked = send_limits.Ask(
            Channel.SMS,
            ask.to,
            Spender.OWNER if ask.has_token else Spender.PUBLIC,
            self._now,
            captcha,
            ask.source,
            is_code=True,
            is_repeat=bool(sends),
            tried_at=self._tried_at[ask.to, ask.has_token],
        )
        self._apply(limits.asking(asked, self._items).at_the_source)
        rules = self._policy.codes.sms
        if LaneState(sends=sends).wait_to_send(rules, self._now, with_captcha=captcha.solved):
            return False
        self._spend(asked)
        sends.insert(0, self._now)
        self._tried_at[ask.to, ask.has_token].append(self._now)
        self._earnings[ask] = Earning(
            place_at_source=limits.place_at_source(asked),
            range_id=None if ask.has_token else limits.range_id(ask.to),
            country=ask.to.country,
        )
        return True

    def _recover(self, ask: Ask, captcha: CaptchaResult) -> bool:
        policy, now = self._policy.recovery, self._now
        asked = send_limits.Ask(Channel.SMS, ask.to, Spender.OWNER, now, captcha)
        self._limits.require_captcha_if_low(asked, self._items)
        earlier = self._temporary.get(ask.to)
        if earlier and now < earlier.replaceable_at(policy):
            return False
        self._spend(replace(asked, captcha=CaptchaResult()))
        self._temporary[ask.to] = TemporaryPassword(
            answer="",
            issued_at=now,
            expires_at=now + policy.life,
            unused_before=earlier.unused_with_this_one(now) if earlier else 0,
        )
        return True

    def _spend(self, asked: send_limits.Ask) -> None:
        for charges in self._limits.spending(asked, self._items):
            self._apply(charges)

    def _apply(self, charges: Iterable[Charge]) -> None:
        for charge in charges:
            item = self._items[charge.key]
            item[charge.counter] = item.get(charge.counter, 0) + charge.amount
            for name, value in charge.also_set.items():
                item[name] = value
                if value is None:
                    del item[name]


class Result(NamedTuple):
    pumped: int
    served: float
    """Percent of the honest people whom the day is judged by."""
    newcomers_served: float
    """Percent of those in the attacked country who have no recipient token."""


def _everyone(ask: Ask) -> bool:
    return True


def _newcomer_in(country: str) -> Callable[[Ask], bool]:
    return lambda ask: ask.to.country == country and not ask.has_token


@dataclass(frozen=True)
class Day:
    name: str
    asks: Callable[[Traffic], list[Ask]]
    least_served: float = 99.9
    whom: str = "of all"
    counts: Callable[[Ask], bool] = _everyone
    """Picks the honest people whom `least_served` is about."""
    most_sms: int | None = None
    """That the attacker may get."""
    attacked: str = "KR"
    parameters: Mapping[str, str] = field(default_factory=dict)

    def result(self, seed: int, start: int = MIDNIGHT, *, captcha: bool = False) -> Result:
        rules = Rules(start, self.parameters, captcha=captcha)
        decisions = play(self.asks(Traffic(Random(seed))), rules)

        def percent_served(counts: Callable[[Ask], bool]) -> float:
            served = [sent for ask, sent in decisions if ask.who != "attacker" and counts(ask)]
            return 100 * sum(served) / len(served)

        pumped = sum(sent for ask, sent in decisions if ask.who == "attacker")
        return Result(pumped, *map(percent_served, (self.counts, _newcomer_in(self.attacked))))


def _planned(traffic: capacity.Traffic) -> dict[str, str]:
    sizing = capacity.size(traffic, tuple(COUNTRIES))
    return {name: str(value) for name, value in sizing.parameters.items()}


_NOON = 12 * HOUR

DAYS = [
    Day("20 ranges of KR numbers", lambda t: t.honest() + t.on_twenty_ranges(), 99, most_sms=400),
    Day(
        "All over ID",
        lambda t: t.honest() + t.all_over("ID"),
        whom="in KR and US, or with a token",
        counts=lambda ask: ask.to.country != "ID" or ask.has_token,
        most_sms=400,
        attacked="ID",
    ),
    Day(
        "All over KR",
        lambda t: t.honest() + t.all_over("KR"),
        whom="elsewhere, or with a token",
        counts=lambda ask: ask.to.country != "KR" or ask.has_token,
        most_sms=2700,
    ),
    Day(
        "All over ID, confirming each code",
        lambda t: t.honest() + t.all_over("ID", confirms_after=10),
        85,
        "in KR",
        lambda ask: ask.to.country == "KR",
        most_sms=2500,
        attacked="ID",
    ),
    Day(
        "All over KR from five sources",
        lambda t: t.honest() + t.from_five_sources(),
        99,
        "of newcomers in KR",
        _newcomer_in("KR"),
        most_sms=1100,
    ),
    Day(
        "The same, within ten minutes",
        lambda t: t.honest() + t.from_five_sources(10 * MINUTE),
        99,
        "of newcomers in KR",
        _newcomer_in("KR"),
        most_sms=1100,
    ),
    Day("Ten numbers, again and again", lambda t: t.honest() + t.on_ten_numbers(), most_sms=250),
    Day(
        "Recovery by SMS for 100 known logins",
        lambda t: t.honest() + t.on_known_logins(),
        99,
        most_sms=1500,
    ),
    Day(
        "600 more in ten minutes; 60% confirm",
        lambda t: t.honest(confirming=0.6) + t.honest(600, 10 * MINUTE, confirming=0.6),
    ),
    Day(
        "50 neighbouring numbers in five minutes",
        lambda t: t.honest() + t.neighbours(),
        95,
        "of those",
        lambda ask: ask.who == "neighbour",
    ),
    Day(
        "No SMS arrives for half an hour",
        lambda t: t.with_outage(t.honest(confirming=0.6)),
        whom="outside that time",
        counts=lambda ask: ask.at not in OUTAGE and not ask.is_resend,
    ),
    Day("600 more in one minute", lambda t: t.honest() + t.newcomers(600, MINUTE, at=_NOON)),
    Day(
        "600 more in five minutes, SMS two late",
        lambda t: t.honest() + t.newcomers(600, 5 * MINUTE, at=_NOON, late_by=2 * MINUTE),
    ),
    Day(
        "1,000 more behind one address",
        lambda t: t.honest() + t.newcomers(1000, source="192.0.2.1"),
    ),
    Day(
        "30,000, and 4,200 at the launch; planned",
        lambda t: t.honest() + t.newcomers(27_600) + t.newcomers(4200, 10 * MINUTE),
        parameters=_planned(capacity.Traffic(34_200, 450)),
    ),
    Day(
        "3,000 more in the second country; planned",
        lambda t: t.honest() + t.newcomers(3000, country="US"),
        parameters=_planned(capacity.Traffic(5400, 15, {"US": 3400})),
    ),
]


def pumping() -> Iterator[Figure]:
    """Each figure is the worst of a few seeded days."""
    for day in DAYS:
        plain = _worst(day, captcha=False)
        served = Figure(day.name, plain.served, "%", day.least_served, f"served, {day.whom}", True)
        if day.most_sms is None:
            yield served
            continue
        yield Figure(day.name, plain.pumped, " SMS", day.most_sms, "that the attacker gets")
        yield replace(served, name="")
        newcomers = f"of newcomers served in {day.attacked}"
        yield Figure("", plain.newcomers_served, "%", None, f"{newcomers}, with no captcha")
        guarded = _worst(day, captcha=True)
        detail = f"{newcomers}, with the captcha; the attacker then gets {guarded.pumped:,} SMS"
        yield Figure("", guarded.newcomers_served, "%", None, detail)


def _worst(day: Day, *, captcha: bool) -> Result:
    results = [day.result(seed, captcha=captcha) for seed in range(_SEEDS)]
    pumped, served, newcomers_served = zip(*results, strict=True)
    return Result(max(pumped), min(served), min(newcomers_served))
