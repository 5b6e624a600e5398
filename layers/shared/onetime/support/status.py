"""What only a deployed function can say: that it runs, and which policy it was built with."""

from dataclasses import asdict
from datetime import date
from typing import Any

from pydantic import Field

from onetime.core.channels import AddressKind, Channel
from onetime.core.models import Model
from onetime.core.policy import CountryBudget, Policy
from onetime.core.settings import Settings
from onetime.core.version import VERSION
from onetime.delivery.destinations import DEFAULT, Routes
from onetime.storage.table import Table
from onetime.storage.writes import Key


class ProviderView(Model):
    name: str
    kind: str
    options: dict[str, Any] = Field(description="Never credentials, which are in Secrets Manager.")


class RouteView(Model):
    channel: Channel
    country: str | None
    providers: list[ProviderView]


class BudgetSizes(Model):
    sms_per_hour: int
    sms_per_day: int
    mails_per_hour: int
    by_country: dict[str, CountryBudget] = Field(description="Those that the policy gives.")


class Status(Model):
    version: str
    policy_digest: str = Field(description="`onetime --version` gives that of your file.")
    sms_recovery: bool
    test_recipients_until: list[date] = Field(description="The last day of each one that is live.")
    routes: list[RouteView] = Field(description="Those in use, from the policy or the parameters.")
    unlisted_countries: list[str] = Field(description="In the policy, and not in SmsCountries.")
    budgets: BudgetSizes = Field(description="As deployed, without any surge.")


def status(policy: Policy, stack: Settings, routes: Routes, table: Table, now: int) -> Status:
    table.get(Key("status"))  # Answers 503 if the table cannot be reached.
    named = {*policy.country_budgets, *(c for routed in policy.routes.values() for c in routed)}
    return Status(
        version=VERSION,
        policy_digest=policy.digest(),
        sms_recovery=policy.recovery.sms,
        test_recipients_until=[listed.until for listed in policy.codes.live_test_recipients(now)],
        routes=[
            RouteView(
                channel=channel,
                country=country or None,
                providers=[ProviderView(**asdict(route)) for route in chain],
            )
            for channel in Channel
            for country in (routes.countries if channel.address_kind is AddressKind.PHONE else [""])
            if (chain := routes.to(channel, country))
        ],
        unlisted_countries=sorted(named - {DEFAULT, *routes.countries}),
        budgets=BudgetSizes(
            sms_per_hour=stack.sms_per_hour,
            sms_per_day=stack.sms_per_day,
            mails_per_hour=stack.mails_per_hour,
            by_country=policy.country_budgets,
        ),
    )
