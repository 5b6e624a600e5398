"""`onetime plan`: what to set and what to ask for, from two numbers."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import chain
from math import ceil
from typing import Annotated, Self

import typer

from onetime.core.channels import AddressKind, Channel
from onetime.core.policy import CountryBudget, Policy
from onetime.delivery.destinations import DEFAULT
from onetime_tools.command import quotas
from onetime_tools.command.capacity import Traffic, capacity, limits_on_neighbours, size
from onetime_tools.command.team_file import NAME, EnvOption, Target, TeamFile, countries_in
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, print_json

CODES_PER_DAY = typer.Option(help="How many people ask for a code on your busiest day.")
PEAK_PER_MINUTE = typer.Option(help="How many of them ask in its busiest minute.")
CountryOption = Annotated[
    list[str] | None,
    typer.Option("--country", help="A country's part of the day, such as US=3000. Repeat it."),
]
PriceOption = Annotated[
    float | None, typer.Option("--sms-price", help="Dollars for one SMS, to see costs in dollars.")
]

_MOST_PRICE = 10
_ALARM_AT = 0.8  # Of the monthly spend limit.


def plan(
    codes_per_day: Annotated[int, CODES_PER_DAY],
    peak_per_minute: Annotated[int, PEAK_PER_MINUTE],
    country: CountryOption = None,
    sms_price: PriceOption = None,
    env: EnvOption = None,
    as_json: AsJson = False,
) -> None:
    """Size a stack: its parameters, the quotas to raise, and the most that a day can cost."""
    traffic = read_traffic(codes_per_day, peak_per_minute, country)
    team = TeamFile.read() if env else TeamFile.find() or TeamFile()
    target = team.target(env)
    made = Plan.of(traffic, sms_price, target)
    if as_json:
        print_json(made.as_json())
        return
    _show_settings(made, target)
    made.show()


def read_traffic(codes_per_day: int, peak_per_minute: int, countries: list[str] | None) -> Traffic:
    by_country: dict[str, int] = {}
    for typed in countries or []:
        found = re.fullmatch(r"([A-Z]+) ?= ?(-?[0-9]{1,12})", typed.strip().upper())
        if not found:
            raise CommandError(f"--country takes a country and its codes, as US=3000, not {typed}.")
        if found[1] in by_country:
            raise CommandError(f"--country has {found[1]} twice. Give it once.")
        by_country[found[1]] = int(found[2])
    return Traffic(codes_per_day, peak_per_minute, by_country)


@dataclass(frozen=True)
class Plan:
    parameters: Mapping[str, int]
    country_budgets: Mapping[str, CountryBudget]
    policy: Mapping[str, int]
    """Its other lines that are too low."""
    serves: str
    quotas: list[quotas.Quota]
    most_in_a_day: Mapping[str, float]
    notes: list[str]

    @classmethod
    def of(cls, traffic: Traffic, sms_price: float | None, target: Target) -> Self:
        if sms_price is not None and not 0 < sms_price <= _MOST_PRICE:
            raise CommandError("--sms-price takes the dollars that one SMS costs, such as 0.03.")
        given, policy = target.parameters(), target.policy()
        countries = countries_in(given)
        parameters, raised = size(traffic, countries, policy.country_budgets)
        served = capacity(
            parameters, countries or (None, *traffic.by_country), policy.country_budgets | raised
        )
        # A team that has not yet turned a channel on may want either.
        sms = bool(countries or traffic.by_country or not given.get("EmailSender"))
        mail = bool(given.get("EmailSender") or not countries)

        most: dict[str, float] = {}
        monthly_spend = None
        if sms:
            most["sms"] = parameters["SmsPerDay"]
        if sms and sms_price:
            most["sms_usd"] = round(most["sms"] * sms_price, 2)
            monthly_spend = max(1, ceil(quotas.DAYS_IN_A_MONTH * most["sms_usd"]))
            if alarm := int(_ALARM_AT * monthly_spend):
                parameters["SmsSpendAlarmUsd"] = alarm
        if mail:
            most["email"] = 24 * parameters["MailsPerHour"]
        providers = _providers(given, policy, sms=sms, mail=mail)
        return cls(
            parameters=parameters,
            country_budgets=raised,
            policy=limits_on_neighbours(traffic, policy) if sms else {},
            serves=served.sentence(sms=sms, mail=mail),
            quotas=quotas.to_raise(traffic, parameters, providers, monthly_spend),
            most_in_a_day=most,
            notes=[_about_countries(traffic)] if sms and not countries else [],
        )

    def as_json(self) -> dict[str, object]:
        budgets = {country: own.model_dump() for country, own in self.country_budgets.items()}
        return asdict(self) | {"country_budgets": budgets}

    def show(self) -> None:
        """Print all but the settings, which `init` writes by itself."""
        if self.policy:
            console.print("So many people have neighbouring numbers. Raise these in the policy:\n")
            for line, value in self.policy.items():
                console.print(f"  {line} = {value}", style="green")
            console.print()
        console.print(self.serves, style="bold")
        for note in self.notes:
            console.print(note)
        most = self.most_in_a_day
        dollars = f" (${most['sms_usd']:,.2f})" if "sms_usd" in most else ""
        costs = [f"{most['sms']:,} SMS{dollars}"] if "sms" in most else []
        costs += [f"{most['email']:,} mails"] if "email" in most else []
        console.print(f"Without a surge, a day can cost at most {' and '.join(costs)}.\n")
        if self.quotas:
            console.print("For your numbers, have these quotas raised unless they are as high:\n")
            for quota in self.quotas:
                console.print(f"  {_line_for(quota)}")
            console.print()


def _show_settings(made: Plan, target: Target) -> None:
    given, env = target.parameters(), target.env
    console.print(f"Put these in {NAME}, under [{f'env.{env}' if env else 'parameters'}]:\n")
    for name, value in made.parameters.items():
        is_a_change = given.get(name, str(value)) != str(value)
        replaces = f"  # In place of {given[name]}." if is_a_change else ""
        console.print(f"  {'parameters.' if env else ''}{name} = {value}{replaces}", style="green")
    if made.country_budgets:
        console.print("\nThe policy's country_budgets are too small. Change them to:\n")
    for country, own in made.country_budgets.items():
        line = f"  {country} = {{ per_hour = {own.per_hour}, per_day = {own.per_day} }}"
        console.print(line, style="green")
    console.print()


def _line_for(quota: quotas.Quota) -> str:
    start = f"{quota.service}, {quota.name}: {f'from {quota.default:,} ' if quota.default else ''}"
    if quota.needed is None:
        return f"{start}to {quota.note} (--sms-price works it out)"
    return f"{start}to {quota.needed:,}{f' ({quota.note})' if quota.note else ''}"


def _about_countries(traffic: Traffic) -> str:
    if not traffic.by_country:
        return "A country after the first of SmsCountries gets less. Size one with --country."
    return (
        "This takes the rest of the day to be in one country, and each --country to be another. "
        "Once SmsCountries lists them, the busiest first, `onetime plan` may give smaller numbers."
    )


def _providers(
    given: Mapping[str, str], policy: Policy, *, sms: bool, mail: bool
) -> Iterator[quotas.Use]:
    """Yield each provider that may get the traffic."""
    for channel in Channel:
        if not (sms if channel.address_kind is AddressKind.PHONE else mail):
            continue
        routes = policy.routes.get(channel, {})
        for name in chain(*routes.values()):
            yield name, policy.providers[name]["kind"], channel
        if DEFAULT in routes:
            continue
        if channel is Channel.EMAIL:
            yield "ses", "ses", channel
        elif channel is Channel.SMS and set(countries_in(given) or [DEFAULT]) - routes.keys():
            kind = "function" if given.get("SmsFunctionArn") else "sns"
            yield kind, kind, channel
