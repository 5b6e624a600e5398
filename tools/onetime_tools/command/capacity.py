"""From how many people come to the parameters that serve them, and back.

A person here is one verification: a code, and now and then a resend.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil, sqrt
from typing import NamedTuple

import phonenumbers

from onetime.abuse.allowances import LATER_ALLOWANCE_DIVISOR, SMALLEST_COUNTRY_ALLOWANCE
from onetime.abuse.budgets import LATER_COUNTRY_DIVISOR
from onetime.core.clock import DAY, MINUTE
from onetime.core.policy import CountryBudget, Limit, Policy
from onetime_tools.command.team_file import countries_in
from onetime_tools.errors import CommandError
from onetime_tools.local.template import document

HEADROOM = 2
"""Each limit is twice its traffic. The four fifths of a budget that the public may spend then leave
over half as many again for resends, and the half that needs no captcha covers every first code."""
MOST_BURST = 5000  # API Gateway's, for a whole account.
MOST_FACTOR = 20  # Of a surge.

_MOST_CODES = 5_000_000_000
_MINUTES_UNCONFIRMED = 3  # An SMS that is two minutes late, and the time to type its code.
_SENDS_PER_WORKER = 4  # In a second.
_RANGES_IN_USE = 5000  # Of 10,000 numbers each, in a country of fifty million phones.
_FOLLOW_UPS = 4  # An app's requests for one send's status, or Twilio's callbacks about it.
_ACCOUNTS_RATE = 10_000  # API Gateway's default. A deploy with a higher throttle fails.
_NO_BUDGETS: Mapping[str, CountryBudget] = {}


@dataclass(frozen=True)
class Traffic:
    """What a team expects. Raises CommandError if no day can look like this."""

    codes_per_day: int
    peak_per_minute: int
    by_country: Mapping[str, int] = field(default_factory=dict)
    """Parts of the day's codes."""

    def __post_init__(self) -> None:
        day, peak = self.codes_per_day, self.peak_per_minute
        if not 1 <= day <= _MOST_CODES:
            raise CommandError(f"--codes-per-day takes a number from 1 to {_MOST_CODES:,}.")
        if not least_peak(day) <= peak <= day:
            raise CommandError(
                f"--peak-per-minute cannot be {peak:,}. In a day of {day:,} codes, the busiest "
                f"minute has from {least_peak(day):,} to {day:,}."
            )
        for country, codes in self.by_country.items():
            if country not in phonenumbers.SUPPORTED_REGIONS:
                raise CommandError(f"There is no country {country}. Give an ISO code, such as GB.")
            if codes < 1:
                raise CommandError(f"--country {country} takes a number from 1 up.")
        if (named := sum(self.by_country.values())) > day:
            raise CommandError(
                f"--country adds up to {named:,} codes, and the whole day has {day:,}. "
                "A country's codes are part of --codes-per-day."
            )

    @property
    def peak_per_second(self) -> float:
        return self.peak_per_minute / MINUTE

    @property
    def sends_per_second(self) -> int:
        """What a limit on the rate of sends has to allow."""
        return ceil(HEADROOM * self.peak_per_second)

    @property
    def command(self) -> str:
        """The command that plans for it."""
        return (
            f"onetime plan --codes-per-day {self.codes_per_day} "
            f"--peak-per-minute {self.peak_per_minute}"
        ) + "".join(f" --country {country}={codes}" for country, codes in self.by_country.items())

    def busiest_hour(self, codes: int) -> int:
        """For some of the day's codes: three average hours, and ten minutes of the whole peak."""
        peak = self.peak_per_minute
        return min(codes, 60 * peak, ceil(codes / 8) + 10 * peak)


class Sizing(NamedTuple):
    parameters: dict[str, int]
    country_budgets: dict[str, CountryBudget]
    """Those of the policy that are too small, as they have to be. No parameter lifts them."""


def size(
    traffic: Traffic,
    countries: tuple[str, ...] = (),
    country_budgets: Mapping[str, CountryBudget] = _NO_BUDGETS,
) -> Sizing:
    """Return the settings that serve this traffic, none below its default.

    Without `countries`, which are those of SmsCountries, any country that the traffic names may
    turn out not to be the first, and is sized for that.
    """
    sms_per_day = HEADROOM * traffic.codes_per_day
    sms_per_hour = mails_per_hour = HEADROOM * traffic.busiest_hour(traffic.codes_per_day)
    raised = {}
    for country, codes in _most_codes_by_country(traffic, countries).items():
        per_day, per_hour = HEADROOM * codes, HEADROOM * traffic.busiest_hour(codes)
        if own := country_budgets.get(country):
            if own.per_hour < per_hour or own.per_day < per_day:
                raised[country] = CountryBudget(
                    per_hour=max(own.per_hour, per_hour), per_day=max(own.per_day, per_day)
                )
        elif country not in countries[:1]:
            unconfirmed = min(codes, _MINUTES_UNCONFIRMED * traffic.peak_per_minute)
            sms_per_day = max(sms_per_day, LATER_COUNTRY_DIVISOR * per_day)
            sms_per_hour = max(
                sms_per_hour,
                LATER_COUNTRY_DIVISOR * per_hour,
                LATER_ALLOWANCE_DIVISOR * unconfirmed,
            )
    rate = traffic.sends_per_second
    wanted = {
        "SmsPerHour": sms_per_hour,
        "SmsPerDay": sms_per_day,
        "MailsPerHour": mails_per_hour,
        "SendsPerSecond": rate,
        "RequestsPerSecond": max(rate, min(_FOLLOW_UPS * rate, _ACCOUNTS_RATE)),
        # After a push notification, a minute's people can come in the same second.
        "RequestBurst": min(traffic.peak_per_minute, MOST_BURST),
        "WorkerConcurrency": ceil(traffic.peak_per_second / _SENDS_PER_WORKER),
        # A carrier's one address may bring a tenth of the peak, with a send and a check for each.
        "WafRequestsPerMinute": HEADROOM * 2 * traffic.peak_per_minute // 10,
    }
    declared = document()["Parameters"]
    parameters = {
        name: max(declared[name]["Default"], min(value, declared[name].get("MaxValue", value)))
        for name, value in wanted.items()
    }
    return Sizing(parameters, raised)


def limits_on_neighbours(traffic: Traffic, policy: Policy) -> dict[str, int]:
    """Return the policy's lines to raise, if so many come that neighbours ask at the same time."""

    def most_in_one_of(groups: int, codes: int) -> int:
        """People fall into the groups by chance: the mean, and four standard deviations."""
        return ceil(codes / groups + 4 * sqrt(codes / groups))

    at_once = min(traffic.codes_per_day, _MINUTES_UNCONFIRMED * traffic.peak_per_minute)
    in_a_range = most_in_one_of(_RANGES_IN_USE, HEADROOM * at_once)
    in_an_hour = HEADROOM * traffic.busiest_hour(traffic.codes_per_day)
    in_a_block = most_in_one_of(10 * _RANGES_IN_USE, in_an_hour)
    name, block = f"limits.{Limit.SMS_PER_NUMBER_BLOCK}", policy.limits[Limit.SMS_PER_NUMBER_BLOCK]
    lines = {
        "allowances.range.start": (policy.allowances.range.start, in_a_range),
        f"{name}.limit": (block.limit, in_a_block),
        f"{name}.with_captcha": (block.with_captcha, in_a_block),
    }
    return {line: needed for line, (given, needed) in lines.items() if needed > given}


def _most_codes_by_country(traffic: Traffic, countries: tuple[str, ...]) -> dict[str, int]:
    """The codes that are given no country are the first one's, unless that has its own figure."""
    named = dict(traffic.by_country)
    if not countries:
        return named
    if unlisted := named.keys() - countries:
        raise CommandError(f"{min(unlisted)} would get no SMS. Add it to SmsCountries first.")
    rest = traffic.codes_per_day - sum(named.values())
    others = countries[1:] if countries[0] in named else countries[:1]
    return dict.fromkeys(others if rest else (), rest) | named


class People(NamedTuple):
    per_day: int
    per_hour: int
    per_minute: int

    def __str__(self) -> str:
        return (
            f"{self.per_day:,} people a day, up to {self.per_hour:,} in an hour "
            f"and {self.per_minute:,} in a minute"
        )


@dataclass(frozen=True)
class Capacity:
    """How many people a stack serves, if its providers' quotas allow."""

    by_sms: People
    by_mail: People
    by_country: Mapping[str, People]
    """Each country's part of `by_sms`."""

    def sentence(self, *, sms: bool = True, mail: bool = True) -> str:
        sentences = []
        if sms:
            sentences.append(f"By SMS, the stack serves {self.by_sms}.")
            for people in dict.fromkeys(self.by_country.values()):
                if people != self.by_sms:
                    alike = [c for c, theirs in self.by_country.items() if theirs == people]
                    where = alike[0] if len(alike) == 1 else f"each of {', '.join(alike)}"
                    sentences.append(f"Of those, {where} may have {people}.")
        if mail:
            sentences.append(f"By e-mail, the stack serves {self.by_mail}.")
        return " ".join(sentences) or "The stack serves nobody: set SmsCountries or EmailSender."


def capacity(
    parameters: Mapping[str, int | str],
    countries: tuple[str | None, ...] = (),
    country_budgets: Mapping[str, CountryBudget] = _NO_BUDGETS,
) -> Capacity:
    """The inverse of `size`. A parameter that is left out has its default.

    `countries` are in the order of SmsCountries. None stands for a first one that is not known.
    """
    day, hour = setting(parameters, "SmsPerDay"), setting(parameters, "SmsPerHour")
    mails = setting(parameters, "MailsPerHour")
    rate = min(setting(parameters, "SendsPerSecond"), setting(parameters, "RequestsPerSecond"))
    throttle = rate * MINUTE // HEADROOM

    def people(day_budget: int, hour_budget: int, most_at_once: int = throttle) -> People:
        per_hour = min(day_budget // HEADROOM, hour_budget // HEADROOM, 60 * throttle)
        per_day = min(day_budget // HEADROOM, 24 * per_hour)
        return People(per_day, per_hour, min(per_hour, throttle, most_at_once))

    def people_in(country: str) -> People:
        # Only a later country's allowance is smaller than the people that its hour has room for.
        if own := country_budgets.get(country):
            return people(min(day, own.per_day), min(hour, own.per_hour))
        if country == countries[0]:
            return people(day, hour)
        allowance = max(SMALLEST_COUNTRY_ALLOWANCE, hour // LATER_ALLOWANCE_DIVISOR)
        return people(day // LATER_COUNTRY_DIVISOR, hour // LATER_COUNTRY_DIVISOR, allowance)

    return Capacity(
        by_sms=people(day, hour),
        by_mail=people(24 * mails, mails),
        by_country={country: people_in(country) for country in countries if country},
    )


def whom_it_serves(
    parameters: Mapping[str, str], country_budgets: Mapping[str, CountryBudget]
) -> str:
    """Say how many people a stack serves, on the channels that its parameters turn on."""
    countries = countries_in(parameters)
    served = capacity(parameters, countries, country_budgets)
    return served.sentence(sms=bool(countries), mail=bool(parameters.get("EmailSender")))


def setting(parameters: Mapping[str, int | str], name: str) -> int:
    """A stack of an earlier version lacks some parameters, and behaves as with their defaults."""
    return int(parameters.get(name, document()["Parameters"][name]["Default"]))


def least_peak(codes_per_day: int) -> int:
    return ceil(codes_per_day / (DAY // MINUTE))
