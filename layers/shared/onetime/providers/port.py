"""The interface that providers implement, and helpers that turn their answers into receipts.

A provider is a module of this package with two classes: `Options`, which is what a team can set,
and `Sender`. In `onetime.core.channels`, each channel lists the providers that can carry it. A
sender whose provider calls back over HTTP is also a `Reporter`.
"""

import importlib
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated, Any, Literal, NamedTuple, Protocol, runtime_checkable

from botocore import exceptions
from pydantic import Field

from onetime.core import aws, https
from onetime.core.aws import AWS_ERRORS, error_name
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.errors import UnavailableError
from onetime.core.keys import RootKey, Secret
from onetime.core.models import Callback
from onetime.core.policy import Section
from onetime.core.settings import Settings
from onetime.storage.table import ModelT, T
from onetime.wording.message import Message

OPTED_OUT = "opted_out"
"""The refusal reason for a recipient who has opted out. No other provider is then tried."""
THROTTLED = "throttled"
"""The refusal reason of a provider that is over its rate. The message is tried again."""
SPEND_LIMIT, TEMPLATE_REFUSED = "spend_limit", "template_refused"
_DAILY_CALL_LIMIT, _DAILY_QUOTA = "daily_call_limit", "daily_quota"
UNSUPPORTED_CHARACTERS = "unsupported_characters"
USED_UP = (SPEND_LIMIT, _DAILY_CALL_LIMIT, _DAILY_QUOTA)
"""The refusal reasons that last for hours or days, so asking again at once cannot help."""
REASON = r"[A-Za-z_]{1,40}[0-9]{0,3}"
"""The reasons that a team's own function may give. Free text might quote an address."""
PROVIDER_ID = r"[\w.:-]{1,128}"
MOST_SECONDS = aws.SEND_CONNECT_SECONDS + aws.SEND_ANSWER_SECONDS
_BOUNDS = https.Bounds(aws.SEND_CONNECT_SECONDS, MOST_SECONDS, 64 * 1024)
_AWS_REASONS = {
    "DESTINATION_PHONE_NUMBER_OPTED_OUT": OPTED_OUT,
    "DESTINATION_PHONE_NUMBER_NOT_VERIFIED": "sandbox",
    "MONTHLY_SPEND_LIMIT_REACHED_FOR_TEXT": SPEND_LIMIT,
    "MONTHLY_SPEND_LIMIT_REACHED_FOR_VOICE": SPEND_LIMIT,
    "DAILY_DESTINATION_CALL_LIMIT": _DAILY_CALL_LIMIT,
}
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)
"""What reading a provider's JSON raises if it has another shape than expected."""
_NEVER_LEFT = (
    exceptions.ConnectTimeoutError,
    exceptions.EndpointConnectionError,
    exceptions.NoCredentialsError,
    exceptions.ParamValidationError,
    exceptions.ProxyConnectionError,
)

Fate = Literal["delayed", "delivered", "failed", "complained"]
Region = Annotated[str, Field(pattern=r"^[a-z]+(-[a-z]+)+-[0-9]+$")]


class Outcome(StrEnum):
    ACCEPTED = "accepted"
    """The provider has the message. It can still fail to arrive."""
    REFUSED = "refused"
    """The message certainly did not go."""
    UNKNOWN = "unknown"
    """The answer was lost, so the message may have gone."""


@dataclass(frozen=True)
class Receipt:
    outcome: Outcome
    provider_id: str | None = None
    reason: str | None = None
    retryable: bool = False
    """True if the refusal was due to load or the network, and not to the message itself."""
    will_report: bool = False
    """True if the provider will report a failed delivery to this stack."""
    reports_by_id: bool = False
    """True if a report may name only the message's id, so the stack has to remember whose it is."""

    @property
    def is_throttled(self) -> bool:
        return self.outcome is Outcome.REFUSED and self.reason == THROTTLED


_THROTTLED = Receipt(Outcome.REFUSED, reason=THROTTLED, retryable=True)


class Verdict(NamedTuple):
    """What a provider's callback, or its answer when it is asked, says about one message."""

    provider_id: str
    fate: Fate
    reason: str | None = None
    address: str | None = None
    """The recipient, if the provider has vouched for it."""


@dataclass(frozen=True)
class Context:
    """What a sender is given besides its options."""

    name: str
    """The provider's name in the policy."""
    stack: Settings
    secret: Secret
    """`<stack>/providers/<name>` in Secrets Manager. It is read only if `credentials` is called."""
    root: RootKey
    clock: Clock

    @property
    def user_agent(self) -> str:
        """A user agent that names the provider, so that the service's logs tell providers apart."""
        return f"onetime-provider/{self.name}"

    def credentials(self, model: type[ModelT]) -> ModelT:
        try:
            return model.model_validate(self.secret.document())
        except (ValueError, AttributeError):
            raise UnavailableError("keys:malformed_credentials") from None


class ProviderOptions(Section):
    def obstacle(self, channel: Channel, country: str) -> str | None:
        """Tell the build why a route to this country, or to `default`, could never work."""
        return None


class Sender(Protocol):
    def send(self, message: Message) -> Receipt:
        """Send the message at most once. A provider's failure is a receipt, not an error."""


@runtime_checkable
class Reporter(Protocol):
    def read_callback(self, callback: Callback, url: str) -> tuple[list[Verdict], bool]:
        """Return what a callback to this URL claims, and whether a signature proves it.

        Raises:
            RefusedError: The signature is wrong.
            ValueError: The body is not in the provider's form.
        """

    def ask_about(self, provider_id: str) -> list[Verdict]:
        """Ask the provider what became of a message, or raise UnavailableError."""


class Provider(Protocol):
    """What each provider's module defines."""

    Options: type[ProviderOptions]
    Sender: Callable[[Any, Context], Sender]
    """Sets up the client and the credentials, or raises UnavailableError. Nothing is sent yet."""


def secret_name(prefix: str, provider: str) -> str:
    """Name the secret with a provider's credentials. The template's IAM policy must match."""
    return f"{prefix}/providers/{provider}"


def report_url(public_url: str, provider: str) -> str:
    return f"{public_url}/v1/reports/{provider}"


def provider_of_kind(kind: str) -> Provider:
    return importlib.import_module(f"onetime.providers.{kind}")


def if_shaped(value: object, pattern: str) -> str | None:
    """Return a provider's value only if it fits the pattern, so that no address gets logged."""
    return str(value) if value is not None and re.fullmatch(pattern, str(value)) else None


def receipt_of(
    send: Callable[[], Mapping[str, str]], *, will_report: bool, by_id: bool = False
) -> Receipt:
    """Call an AWS sending API, and turn its message id or its error into a receipt."""
    try:
        answer = send()
        receipt = Receipt(Outcome.ACCEPTED, answer.get("MessageId") or answer.get("messageId"))
    except AWS_ERRORS as error:
        receipt = receipt_for_error(error)
    return replace(receipt, will_report=will_report, reports_by_id=by_id and will_report)


def receipt_for_error(error: Exception) -> Receipt:
    """Only a 4xx answer, or a request that never left, proves that nothing was sent."""
    reason = error_name(error)
    if isinstance(error, _NEVER_LEFT):
        return Receipt(Outcome.REFUSED, reason=reason, retryable=True)
    if isinstance(error, exceptions.ClientError):
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        if status == 429 or (status < 500 and reason.startswith("Throttl")):
            # SES says that a day's quota is spent in the same way, and no short wait mends that.
            is_daily = "daily" in error.response.get("Error", {}).get("Message", "").lower()
            return replace(_THROTTLED, reason=_DAILY_QUOTA) if is_daily else _THROTTLED
        if 400 <= status < 500:
            # End User Messaging has one error for many causes, and gives the cause in `Reason`.
            cause = if_shaped(error.response.get("Reason"), r"[A-Z_]+") or reason
            return Receipt(Outcome.REFUSED, reason=_AWS_REASONS.get(cause, cause))
    return Receipt(Outcome.UNKNOWN, reason=reason)


Reader = Callable[[int, Any], Receipt]
"""Turns the status and the JSON of a provider's 2xx or 4xx answer into a receipt."""


def post(url: str, body: str, headers: Mapping[str, str], read: Reader) -> Receipt:
    """Make one POST to a provider outside AWS, and tell accepted, refused and unknown apart."""
    try:
        status, content = https.request(url, body.encode(), headers, _BOUNDS)
    except https.NotConnectedError as error:
        return Receipt(Outcome.REFUSED, reason=str(error), retryable=True)
    except https.NoAnswerError as error:
        return Receipt(Outcome.UNKNOWN, reason=str(error))
    if status == 429:
        return _THROTTLED
    refused = 400 <= status < 500
    receipt = Receipt(Outcome.REFUSED if refused else Outcome.UNKNOWN, reason=f"http_{status}")
    if refused or 200 <= status < 300:
        with suppress(*UNREADABLE):
            receipt = read(status, json.loads(content))
    return receipt


def get(url: str, headers: Mapping[str, str], read: Callable[[int, Any], T]) -> T:
    """Read from a provider outside AWS. Raises UnavailableError if `read` gets no usable answer."""
    try:
        status, content = https.request(url, None, headers, _BOUNDS)
        return read(status, json.loads(content))
    except (https.NotConnectedError, https.NoAnswerError, *UNREADABLE) as error:
        raise UnavailableError(f"provider:{type(error).__name__}") from None
