"""The checks of `onetime doctor`. A feature is alive only if its configuration and data stand."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import httpx

from onetime.core.aws import AWS_ERRORS, error_name
from onetime.core.clock import DAY, moment
from onetime.core.policy import CountryBudget
from onetime_tools.command import quotas
from onetime_tools.command.capacity import capacity, setting, whom_it_serves
from onetime_tools.command.capacity_checks import busy_days, spent_budgets_and_surge
from onetime_tools.command.connection import Connection
from onetime_tools.command.drift import differences
from onetime_tools.command.findings import Finding, Findings
from onetime_tools.command.named_keys import read_keys
from onetime_tools.command.route_checks import RouteChecks
from onetime_tools.command.sms_senders import NEED_A_NUMBER, NEED_A_SENDER_ID
from onetime_tools.command.table_settings import TableSettings
from onetime_tools.command.team_file import countries_in
from onetime_tools.command.well_known import Site
from onetime_tools.errors import EXPLAINED_ERRORS
from onetime_tools.local.template import senders_in

_ITEMS_TO_SCAN = 50_000
_RECENT_DAYS = 7
_FEW_REFUSALS = 2
_NOTICE_OF_EXPIRY = 14 * DAY
_NEW_ACCOUNTS_CONCURRENCY, _COMFORTABLE_CONCURRENCY = 10, 100


@dataclass
class Doctor:
    stack: Connection

    def examine(self) -> dict[str, list[Finding]]:
        """Run the checks that apply to the stack, by name."""
        if self.stack.target:  # A mistake in the file is no finding about the stack.
            self.stack.target.policy()
            self.stack.target.parameters()
        given = self.stack.parameters
        has_own_domain = self.stack.gateway_url not in ("", self.stack.url)
        checks: list[Callable[[], Findings]] = [self.domain] if has_own_domain else []
        checks += [self.api, self.channels, self.concurrency]
        checks += [self.configuration] if self.stack.target else []
        checks += [self.capacity, self.routes]
        if self._countries_of("sns"):
            checks += [self.sms_sandbox, self.sms_spend_limit, self.sms_senders]
            if not given["SmsRegion"]:  # Another region's logs cannot be read.
                checks.append(self.sms_delivery_logging)
        if given["EmailSender"] and self._countries_of("ses"):
            checks += [self.ses_sandbox, self.sending_quota, self.sender_identity]
        checks += [
            self.migration,
            self.ttl,
            self.backups,
            self.keys,
            self.edge,
            self.captcha,
            self.alarms,
        ]
        checks += [self.encryption] if given["KmsKeyArn"] else []
        checks += [self.webhooks] if "WebhookUrlSecret" in self.stack.outputs else []
        checks += [self.passkeys] if given.get("PasskeyDomain") else []
        checks += [self.test_recipients, self.accounts_without_a_phone]
        return {check.__name__: _run(check) for check in checks}

    def serves(self) -> str:
        return whom_it_serves(self.stack.parameters, self._country_budgets)

    def domain(self) -> Findings:
        """If the stack's own name does not lead to it yet, the other checks go round that name."""
        with suppress(httpx.HTTPError):  # No key goes along, since the name may lead anywhere.
            urls = self.stack.url, self.stack.gateway_url
            there, ours = (self.stack.http.get(f"{url}/.well-known/jwks.json") for url in urls)
            if there.text == ours.text:
                return
        public_url, self.stack.url = self.stack.url, self.stack.gateway_url
        target = self.stack.outputs.get("DomainTarget")
        remedy = (
            f"Point its CNAME at {target}." if target else f"Have it pass on to {self.stack.url}."
        )
        problem = f"{public_url} does not lead to the stack yet, so links and callbacks fail."
        yield Finding("error", problem, remedy)

    def api(self) -> Findings:
        try:
            self._status  # noqa: B018
        except EXPLAINED_ERRORS as error:
            remedy = "Look for `fault` lines in the stack's logs."
            yield Finding("error", f"The API does not work. {error}", remedy)

    def configuration(self) -> Findings:
        if target := self.stack.target:
            yield from differences(self.stack.readable_parameters(), self._status, target)

    def channels(self) -> Findings:
        if not self._status["routes"]:
            yield Finding("error", "No message can be sent.", "Set SmsCountries or EmailSender.")

    def capacity(self) -> Findings:
        given = self.stack.parameters
        yield from spent_budgets_and_surge(self.stack.api.list_blocks(), self.stack.option)
        served = capacity(given, countries_in(given), self._country_budgets)
        yield from busy_days(self.stack.api.get_stats(days=_RECENT_DAYS), served)

    def routes(self) -> Findings:
        for country in self._status["unlisted_countries"]:
            problem = f"The policy names {country}, which gets nothing: it is not in SmsCountries."
            yield Finding("warning", problem, "List it there, or take it out of the policy.")
        yield from self._route_checks.examine(self._status["routes"], self._status["refusing"])
        yield from _providers_that_mostly_refuse(self.stack.api.get_stats(days=1))

    def concurrency(self) -> Findings:
        limits = self.stack.aws("lambda").get_account_settings()["AccountLimit"]
        most = limits["UnreservedConcurrentExecutions"]
        given = self.stack.parameters
        workers = quotas.workers(setting(given, "WorkerConcurrency"))
        needed = quotas.functions_at_once(setting(given, "SendsPerSecond"), workers)
        if most < (needed := max(needed, _COMFORTABLE_CONCURRENCY)):
            yield Finding(
                "error" if most <= _NEW_ACCOUNTS_CONCURRENCY else "warning",
                f"Only {most} functions can run at once, and the workers may take {workers}.",
                f"Ask for {needed:,} concurrent executions for Lambda, in Service Quotas.",
            )

    def sms_sandbox(self) -> Findings:
        if self._sns.get_sms_sandbox_account_status()["IsInSandbox"]:
            remedy = "Ask AWS Support for SMS production access in this region."
            yield Finding("error", "SMS reach only verified numbers.", remedy)

    def sms_spend_limit(self) -> Findings:
        limit = float(self._sms_attributes.get("MonthlySpendLimit", 1))
        yield from self._route_checks.spend_limit(limit, "SNS")

    def sms_senders(self) -> Findings:
        senders = self._route_checks.senders()
        listed = self._countries_of("sns")
        for country in sorted(listed & (NEED_A_NUMBER | NEED_A_SENDER_ID)):
            kind = "number" if country in NEED_A_NUMBER else "sender ID"
            found = senders.reaching(country)
            if not found:
                problem = f"{country} needs a registered {kind}, and the account has none for it."
                remedy = (
                    f"Register one in End User Messaging, or take {country} out of SmsCountries."
                )
                yield Finding("error", problem, remedy)
            elif not any(map(senders.is_shared_with_sns, found)):
                problem = f"The {kind} for {country} is not shared with SNS, which drops the SMS."
                remedy = f"Give {found[0]} a resource policy that allows sns.amazonaws.com."
                yield Finding("error", problem, remedy)

    def sms_delivery_logging(self) -> Findings:
        problem = "An SMS that SNS accepts and then drops goes unnoticed."
        if self.stack.parameters["SmsDeliveryLogs"] == "off":
            remedy = "Set SmsDeliveryLogs=create, or `existing` if SNS logs deliveries already."
            yield Finding("warning", problem, remedy)
        elif not self._sms_attributes.get("DeliveryStatusIAMRole"):
            role = self.stack.outputs.get("SmsLoggingRole", "ROLE_ARN")
            attributes = f"DeliveryStatusIAMRole={role},DeliveryStatusSuccessSamplingRate=100"
            yield Finding(
                "warning", problem, f"aws sns set-sms-attributes --attributes {attributes}"
            )

    def ses_sandbox(self) -> Findings:
        if not self._ses_account["ProductionAccessEnabled"]:
            remedy = "Request production access in the SES console."
            yield Finding("error", "Mail reaches only verified addresses.", remedy)
        if not self._ses_account["SendingEnabled"]:
            yield Finding(
                "error", "SES has paused sending.", "See the SES console's reputation page."
            )

    def sending_quota(self) -> Findings:
        quota, remedy = self._ses_account["SendQuota"], "Ask for a higher SES quota."
        daily, sent = quota["Max24HourSend"], quota["SentLast24Hours"]
        if 0 <= 0.8 * daily <= sent:  # A quota of -1 is unlimited.
            level: Any = "error" if sent >= daily else "warning"
            yield Finding(level, f"{sent:.0f} of the day's {daily:.0f} mails are sent.", remedy)
        if 3600 * quota["MaxSendRate"] < int(self.stack.parameters["MailsPerHour"]):
            problem = f"At {quota['MaxSendRate']:g} a second, SES throttles before the budget does."
            yield Finding("warning", problem, remedy)

    def sender_identity(self) -> Findings:
        yield from self._route_checks.mail_sender(region=None)
        for brand, sender in self._status["brands"].items():
            if sender and sender not in senders_in(self.stack.parameters):
                problem = f"The stack may not send the mail of the brand {brand} from {sender}."
                yield Finding("error", problem, f"Add {sender} to BrandSenders.")

    def migration(self) -> Findings:
        if not self._status["migrated"]:
            problem = "The table is not migrated, so lists, the lookup and erasure may answer 503."
            yield Finding("error", problem, f"Run `onetime migrate {self.stack.option}`.")

    def ttl(self) -> Findings:
        if not self._table.has_ttl():
            remedy = f"Turn on time to live for {self._table.name}, with the attribute `ttl`."
            yield Finding(
                "error", "Expired items, and addresses in them, are never deleted.", remedy
            )

    def backups(self) -> Findings:
        name = self._table.name
        if not self._table.has_backups():
            remedy = f"Turn on point-in-time recovery for {name}."
            yield Finding("error", "The table cannot be restored.", remedy)
        if not self._table.when_active().get("DeletionProtectionEnabled"):
            remedy = f"Turn on deletion protection for {name}."
            yield Finding("warning", "One call can delete the table.", remedy)

    def keys(self) -> Findings:
        now = self.stack.now()
        for name, key in read_keys(self.stack).items():
            if now < key.get("expires_at", 0) < now + _NOTICE_OF_EXPIRY:
                problem = f"The key {name} expires at {moment(key['expires_at']).isoformat()}."
                yield Finding("warning", problem, "If it is still needed, create another.")

    def encryption(self) -> Findings:
        """CloudFormation sets the key only on what it has made, and not on what was taken over."""
        wanted, manager = self.stack.parameters["KmsKeyArn"], self.stack.aws("secretsmanager")
        table = self._table.when_active().get("SSEDescription", {})
        keys = {f"The table {self._table.name}": table.get("KMSMasterKeyArn")}
        for kept in ("Root", "Signing", "Admin", "ApiKeys", "Webhook"):
            secret = manager.describe_secret(SecretId=self.stack.output(f"{kept}Secret"))
            keys[f"The secret {secret['Name']}"] = secret.get("KmsKeyId")
        for name in (name for name, key in keys.items() if key != wanted):
            yield Finding("warning", f"{name} is not under KmsKeyArn.", f"Set its key to {wanted}.")

    def edge(self) -> Findings:
        waf = self.stack.aws("wafv2")
        api = f"/restapis/{self.stack.outputs['ApiId']}/stages/live"
        arn = f"arn:{waf.meta.partition}:apigateway:{waf.meta.region_name}::{api}"
        rules = waf.get_web_acl_for_resource(ResourceArn=arn).get("WebACL", {}).get("Rules", [])
        if not any("RateBasedStatement" in rule["Statement"] for rule in rules):
            problem = "No rate rule stands before the API, so one address can use up its throttle."
            yield Finding("warning", problem, "Deploy with Waf=true.")

    def captcha(self) -> Findings:
        if not self.stack.parameters["TurnstileSiteKey"]:
            problem = "There is no captcha, so a stranger can use up a person's limits."
            yield Finding("warning", problem, "Set TurnstileSiteKey and TurnstileSecretKey.")

    def alarms(self) -> Findings:
        if not self.stack.parameters["AlarmEmail"]:
            yield Finding("warning", "No address is told of alarms.", "Set AlarmEmail.")

    def webhooks(self) -> Findings:
        answer = self.stack.aws("sqs").get_queue_attributes(
            QueueUrl=self.stack.output("WebhookDeadLetters"),
            AttributeNames=["ApproximateNumberOfMessages"],
        )
        if count := int(answer["Attributes"]["ApproximateNumberOfMessages"]):
            remedy = "Mend the receiver, and run `onetime webhooks redrive`."
            yield Finding("warning", f"Webhooks that are no longer retried: {count}.", remedy)

    def passkeys(self) -> Findings:
        site = Site(self._status["passkey_domain"], self._status["passkey_origins"])
        remedy = f"See `onetime passkeys files {self.stack.option}`, with --android and --ios."
        yield from site.examine(self.stack.http, remedy)

    def test_recipients(self) -> Findings:
        if until := self._status["test_recipients_until"]:
            problem = f"Addresses that take a fixed code: {len(until)}, until {max(until)}."
            yield Finding("warning", problem, "Take them out of the policy after the review.")

    def accounts_without_a_phone(self) -> Findings:
        if not self._status["sms_recovery"]:
            return
        pages = (
            self.stack.aws("dynamodb")
            .get_paginator("scan")
            .paginate(
                TableName=self.stack.outputs["TableName"],
                Select="COUNT",
                FilterExpression="begins_with(pk, :account) AND attribute_not_exists(phone)",
                ExpressionAttributeValues={":account": {"S": "account#"}},
            )
        )
        found = scanned = 0
        for page in pages:
            found, scanned = found + page["Count"], scanned + page["ScannedCount"]
            if scanned >= _ITEMS_TO_SCAN:
                break
        if found:
            count = f"at least {found}" if scanned >= _ITEMS_TO_SCAN else found
            remedy = "Have them add a number, or send them to recovery by e-mail."
            yield Finding("warning", f"Accounts that SMS recovery cannot reach: {count}.", remedy)

    def _countries_of(self, kind: str) -> set[str]:
        """Name where a kind sends from its default region. For mail that is one empty name."""
        try:
            routes = self._status["routes"]
        except EXPLAINED_ERRORS:  # The `api` check says so.
            return set()
        return {
            route["country"] or ""
            for route in routes
            for provider in route["providers"]
            if provider["kind"] == kind and not provider["options"].get("region")
        }

    @cached_property
    def _status(self) -> Any:
        return self.stack.api.get_status(probe=True)

    @cached_property
    def _table(self) -> TableSettings:
        return TableSettings(self.stack.aws("dynamodb"), self.stack.outputs["TableName"])

    @cached_property
    def _route_checks(self) -> RouteChecks:
        return RouteChecks(self.stack)

    @cached_property
    def _country_budgets(self) -> dict[str, CountryBudget]:
        try:
            budgets = self._status["budgets"]["by_country"]
        except EXPLAINED_ERRORS:  # The `api` check says so.
            return {}
        return {country: CountryBudget(**own) for country, own in budgets.items()}

    @cached_property
    def _sns(self) -> Any:
        return self.stack.aws("sns", self.stack.parameters["SmsRegion"] or None)

    @cached_property
    def _sms_attributes(self) -> Any:
        return self._sns.get_sms_attributes().get("attributes", {})

    @cached_property
    def _ses_account(self) -> Any:
        return self.stack.aws("sesv2").get_account()


def _providers_that_mostly_refuse(counts: Iterable[Mapping[str, Any]]) -> Findings:
    """Failing over hides these from users, and no check that sends nothing can find them all."""
    sent: Counter[str] = Counter()
    refused: dict[str, Counter[str]] = defaultdict(Counter)
    for row in counts:
        if row["provider"]:
            sent[row["provider"]] += row["sent"]
            refused[row["provider"]].update(row["refused"])
    for name, reasons in refused.items():
        if reasons.total() > max(sent[name], _FEW_REFUSALS):
            problem = (
                f"Provider {name}: today it has refused {reasons.total():,} messages, mostly as "
                f"`{reasons.most_common(1)[0][0]}`, and taken {sent[name]:,}."
            )
            yield Finding("warning", problem, "Look that reason up in the provider's documents.")


def _run(check: Callable[[], Findings]) -> list[Finding]:
    try:
        return list(check())
    except (*AWS_ERRORS, *EXPLAINED_ERRORS) as error:
        cause = (
            "the API does not work" if isinstance(error, EXPLAINED_ERRORS) else error_name(error)
        )
        return [
            Finding("error", f"This could not be checked: {cause}.", "Mend that, and run it again.")
        ]
