"""Whether each route's provider has its sender and its credentials. Nothing is sent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import httpx
from botocore.exceptions import ClientError

from onetime.core.aws import error_name
from onetime.core.channels import Channel
from onetime.providers import solapi, twilio
from onetime.providers.port import secret_name
from onetime.storage.table import ModelT
from onetime_tools.command.connection import Connection
from onetime_tools.command.findings import Finding, Findings
from onetime_tools.command.sms_senders import NEED_A_NUMBER, NEED_A_SENDER_ID, Senders

_TWILIO, _SOLAPI = "https://api.twilio.com", "https://api.solapi.com"


class _UnusableError(Exception):
    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(problem)
        self.remedy = remedy


@dataclass(frozen=True)
class _Use:
    """One provider in one route."""

    name: str
    options: dict[str, Any]
    channel: str
    country: str


@dataclass
class RouteChecks:
    stack: Connection

    def examine(self, routes: list[dict[str, Any]]) -> Findings:
        checks: dict[str, Callable[[_Use], None]] = {
            "sns": self._sns,
            "ses": self._ses,
            "end_user_messaging": self._end_user_messaging,
            "twilio": self._twilio,
            "solapi": self._solapi,
            "function": self._function,
        }
        found: dict[Finding, None] = {}  # One provider can have the same fault in many routes.
        for route in routes:
            for provider in route["providers"]:
                use = _Use(
                    provider["name"], provider["options"], route["channel"], route["country"]
                )
                try:
                    settings = {"kind": provider["kind"], **use.options}
                    if lack := lack_in_the_parameters(settings, self.stack.parameters):
                        raise _UnusableError(*lack)
                    checks.get(provider["kind"], lambda _: None)(use)
                except _UnusableError as error:
                    found[Finding("error", f"Provider {use.name}: {error}", error.remedy)] = None
        yield from found

    def mail_sender(self, region: str | None) -> Findings:
        sender = self.stack.parameters["EmailSender"]
        labels = sender.partition("@")[2].split(".")
        domains = [".".join(labels[start:]) for start in range(len(labels) - 1)]
        if not any(self._is_verified(identity, region) for identity in [sender, *domains]):
            where = region or "the stack's region"
            remedy = f"Verify it or its domain in SES, in {where}."
            yield Finding("error", f"SES will not send from {sender}.", remedy)

    def _ses(self, use: _Use) -> None:
        if region := use.options.get("region"):  # The stack's own has a check to itself.
            for finding in self.mail_sender(region):
                raise _UnusableError(finding.problem, finding.remedy)

    def _sns(self, use: _Use) -> None:
        self._require_origination(use)
        region = use.options.get("region")
        if region and self.stack.aws("sns", region).get_sms_sandbox_account_status()["IsInSandbox"]:
            remedy = f"Ask AWS Support for SMS production access in {region}."
            raise _UnusableError("its SMS reach only verified numbers.", remedy)

    def _end_user_messaging(self, use: _Use) -> None:
        self._require_origination(use)
        needs_one = use.country in NEED_A_NUMBER | NEED_A_SENDER_ID
        if (
            needs_one
            and not use.options.get("origination")
            and not self._senders(use).reaching(use.country)
        ):
            problem = f"{use.country} needs a registered sender, and the account has none for it."
            raise _UnusableError(problem, "Register one in End User Messaging.")

    def _require_origination(self, use: _Use) -> None:
        capability = "VOICE" if use.channel == Channel.VOICE else "SMS"
        origination = use.options.get("origination")
        if origination and (
            fault := self._senders(use).fault_of(origination, capability, use.country)
        ):
            remedy = f"Give the {use.channel} route to {use.country} a sender that reaches it."
            raise _UnusableError(f"{origination} {fault}.", remedy)

    def _twilio(self, use: _Use) -> None:
        credentials = self._credentials(use, twilio.Credentials)
        origination = use.options["origination"]
        path = f"/2010-04-01/Accounts/{credentials.account_sid}/IncomingPhoneNumbers.json"
        owned = self._ask(use, _TWILIO, path, credentials.authorization, PhoneNumber=origination)
        # Twilio lists sender IDs, short codes and Messaging Services elsewhere.
        if origination.startswith("+") and not owned["incoming_phone_numbers"]:
            raise _UnusableError(
                f"{origination} is not a number of this Twilio account.",
                "Correct its `origination`.",
            )

    def _solapi(self, use: _Use) -> None:
        authorization = self._credentials(use, solapi.Credentials).authorization(self.stack.now())
        origination = use.options["origination"].replace("-", "")
        if use.country != "KR":
            raise _UnusableError(
                f"it cannot reach {use.country}.", "Name it only in the route for KR."
            )
        if origination not in self._ask(use, _SOLAPI, "/senderid/v1/numbers/active", authorization):
            raise _UnusableError(
                f"{origination} is not registered with SOLAPI.", "Register it there."
            )

    def _function(self, use: _Use) -> None:
        arn = use.options["arn"]
        try:
            self.stack.aws("lambda", arn.split(":")[3]).get_function_configuration(FunctionName=arn)
        except ClientError as error:
            if error_name(error) != "ResourceNotFoundException":
                raise
            raise _UnusableError(
                f"there is no function {arn}.", "Deploy it, or correct the ARN."
            ) from None

    def _credentials(self, use: _Use, model: type[ModelT]) -> ModelT:
        secret = secret_name(self.stack.name, use.name)
        fields = " and ".join(
            f"`{name}`" for name, field in model.model_fields.items() if field.is_required()
        )
        remedy = f"Store JSON with {fields} in Secrets Manager as {secret}."
        try:
            stored = self.stack.aws("secretsmanager").get_secret_value(SecretId=secret)
            return model.model_validate_json(stored.get("SecretString", ""))
        except ClientError as error:
            if error_name(error) != "ResourceNotFoundException":
                raise
            raise _UnusableError("it has no credentials.", remedy) from None
        except ValueError:
            raise _UnusableError("its credentials are malformed.", remedy) from None

    def _ask(self, use: _Use, url: str, path: str, authorization: str, **query: str) -> Any:
        url = self.stack.provider_url or url
        try:
            answer = self.stack.http.get(
                url + path, params=query, headers={"Authorization": authorization}
            )
            if answer.status_code in (401, 403):
                remedy = f"Correct {secret_name(self.stack.name, use.name)} in Secrets Manager."
                raise _UnusableError("its credentials are refused.", remedy)
            return answer.raise_for_status().json()
        except (httpx.HTTPError, ValueError):
            raise _UnusableError(
                f"{url} gave no answer, so it is not checked.", "Run this again."
            ) from None

    def _senders(self, use: _Use) -> Senders:
        region = use.options.get("region") or self.stack.parameters["SmsRegion"] or None
        return Senders(self.stack.aws("pinpoint-sms-voice-v2", region))

    def _is_verified(self, identity: str, region: str | None) -> bool:
        try:
            answer = self.stack.aws("sesv2", region).get_email_identity(EmailIdentity=identity)
        except ClientError as error:
            if error_name(error) != "NotFoundException":
                raise
            return False
        return bool(answer.get("VerifiedForSendingStatus"))


def lack_in_the_parameters(
    provider: Mapping[str, Any], parameters: Mapping[str, str]
) -> tuple[str, str] | None:
    """Name what keeps a provider from sending, and the remedy, as far as the parameters show."""
    if provider["kind"] == "ses" and not parameters["EmailSender"]:
        return "it has no address to send from.", "Set EmailSender."
    invocable = [parameters["SmsFunctionArn"], *parameters["ProviderFunctionArns"].split(",")]
    if provider["kind"] == "function" and provider["arn"] not in invocable:
        return "the stack may not invoke it.", f"Add {provider['arn']} to ProviderFunctionArns."
    return None
