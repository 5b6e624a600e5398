"""The stack's status, with its version, policy, routes and budgets, and the caller's own key."""

from dataclasses import asdict, dataclass
from datetime import date, datetime
from typing import Any, cast

from pydantic import Field

from onetime.core.channels import AddressKind, Channel
from onetime.core.clock import Clock
from onetime.core.errors import UnavailableError
from onetime.core.models import Model, Request, is_none
from onetime.core.policy import CountryBudget, Policy
from onetime.core.settings import VERSION, Settings
from onetime.delivery.destinations import DEFAULT, Connections, Route, Routes
from onetime.providers import solapi
from onetime.storage.migration import is_migrated
from onetime.storage.table import Table


class GetStatus(Request):
    probe: bool = Field(False, description="Also try SOLAPI's keys from here. Nothing is sent.")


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
    migrated: bool = Field(description="False until `onetime migrate` or a deploy has finished.")
    features: dict[str, bool] = Field(description="Whether each is on, by its parameter's name.")
    passkey_domain: str | None = Field(description="Null while passkeys are off.")
    passkey_origins: list[str]
    sms_recovery: bool
    brands: dict[str, str | None] = Field(description="Each one's own `sender`, if it has one.")
    test_recipients_until: list[date] = Field(description="The last day of each one that is live.")
    routes: list[RouteView] = Field(description="Those in use, from the policy or the parameters.")
    unlisted_countries: list[str] = Field(description="In the policy, and not in SmsCountries.")
    budgets: BudgetSizes = Field(description="As deployed, without any surge.")
    refusing: dict[str, str] = Field(description="With `probe`: why each that failed did so.")


@dataclass(frozen=True)
class StatusReporter:
    policy: Policy
    stack: Settings
    routes: Routes
    connections: Connections
    table: Table
    clock: Clock

    def report(self, request: GetStatus) -> Status:
        policy, stack, routes, now = self.policy, self.stack, self.routes, self.clock.now()
        named = {*policy.country_budgets, *(c for routed in policy.routes.values() for c in routed)}
        return Status(
            version=VERSION,
            policy_digest=policy.digest(),
            migrated=is_migrated(self.table),
            features=stack.features,
            passkey_domain=stack.passkey_domain or None,
            passkey_origins=list(stack.origins_of_passkeys) if stack.passkey_domain else [],
            sms_recovery=stack.accounts and policy.recovery.sms,
            brands={name: brand.sender or None for name, brand in policy.brands.items()},
            test_recipients_until=[
                listed.until for listed in policy.codes.live_test_recipients(now)
            ],
            routes=[
                RouteView(
                    channel=channel,
                    country=country or None,
                    providers=[ProviderView(**asdict(route)) for route in chain],
                )
                for channel in Channel
                for country in (
                    routes.countries if channel.address_kind is AddressKind.PHONE else [""]
                )
                if (chain := routes.to(channel, country))
            ],
            unlisted_countries=sorted(named - {DEFAULT, *routes.countries}),
            budgets=BudgetSizes(
                sms_per_hour=stack.sms_per_hour,
                sms_per_day=stack.sms_per_day,
                mails_per_hour=stack.mails_per_hour,
                by_country=policy.country_budgets,
            ),
            refusing=self._refusing() if request.probe else {},
        )

    def _refusing(self) -> dict[str, str]:
        """Try the keys that can be limited to some addresses. Only a try from here proves it."""
        tried = {r.name: self._probe(r) for r in self.routes.by_name.values() if r.kind == "solapi"}
        return {name: reason for name, reason in tried.items() if reason}

    def _probe(self, route: Route) -> str | None:
        try:
            return cast(solapi.Sender, self.connections.to(route)).probe()
        except UnavailableError as error:
            return error.reason


class OwnKey(Model):
    name: str
    scopes: list[str]
    stack: str = Field(description="The name of the stack that it belongs to.")
    expires_at: datetime | None = Field(None, exclude_if=is_none)
