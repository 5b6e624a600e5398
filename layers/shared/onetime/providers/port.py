"""The interface that providers implement, and helpers that turn their answers into receipts.

A provider is a module of this package with two classes: `Options`, which is what a team can set,
and `Sender`. In `onetime.core.channels`, each channel lists the providers that can carry it.
"""

import importlib
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated, Any, Protocol

from botocore import exceptions
from pydantic import Field

from onetime.core import aws, https
from onetime.core.aws import AWS_ERRORS, error_name
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.errors import UnavailableError
from onetime.core.keys import RootKey, Secret
from onetime.core.policy import Section
from onetime.core.settings import Settings
from onetime.storage.table import ModelT
from onetime.wording.message import Message

OPTED_OUT = "opted_out"
"""The refusal reason for a recipient who has opted out. No other provider is then tried."""
PROVIDER_ID = r"[\w.:-]{1,128}"
MOST_SECONDS = aws.SEND_CONNECT_SECONDS + aws.SEND_ANSWER_SECONDS
_MOST_BYTES = 64 * 1024
_NEVER_LEFT = (
    exceptions.ConnectTimeoutError,
    exceptions.EndpointConnectionError,
    exceptions.NoCredentialsError,
    exceptions.ParamValidationError,
    exceptions.ProxyConnectionError,
)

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


class Provider(Protocol):
    """What each provider's module defines."""

    Options: type[ProviderOptions]
    Sender: Callable[[Any, Context], Sender]
    """Sets up the client and the credentials, or raises UnavailableError. Nothing is sent yet."""


def secret_name(stack_name: str, provider: str) -> str:
    """Name the secret with a provider's credentials. The template's IAM policy must match."""
    return f"{stack_name}/providers/{provider}"


def provider_of_kind(kind: str) -> Provider:
    return importlib.import_module(f"onetime.providers.{kind}")


def if_shaped(value: object, pattern: str) -> str | None:
    """Return a provider's value only if it fits the pattern, so that no address gets logged."""
    return str(value) if value is not None and re.fullmatch(pattern, str(value)) else None


def receipt_of(send: Callable[[], Mapping[str, str]], *, will_report: bool) -> Receipt:
    """Call an AWS sending API, and turn its `MessageId` or its error into a receipt."""
    try:
        receipt = Receipt(Outcome.ACCEPTED, provider_id=send().get("MessageId"))
    except AWS_ERRORS as error:
        receipt = receipt_for_error(error)
    return replace(receipt, will_report=will_report)


def receipt_for_error(error: Exception) -> Receipt:
    """Only a 4xx answer, or a request that never left, proves that nothing was sent."""
    reason = error_name(error)
    if isinstance(error, _NEVER_LEFT):
        return Receipt(Outcome.REFUSED, reason=reason, retryable=True)
    if isinstance(error, exceptions.ClientError):
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        if 400 <= status < 500:
            throttled = status == 429 or reason.startswith("Throttl")
            # End User Messaging has one error for many causes, and gives the cause in `Reason`.
            cause = if_shaped(error.response.get("Reason"), r"[A-Z_]+")
            reason = OPTED_OUT if cause == "DESTINATION_PHONE_NUMBER_OPTED_OUT" else cause or reason
            return Receipt(Outcome.REFUSED, reason=reason, retryable=throttled)
    return Receipt(Outcome.UNKNOWN, reason=reason)


Reader = Callable[[int, Any], Receipt]
"""Turns the status and the JSON of a provider's 2xx or 4xx answer into a receipt."""


def post(url: str, body: str, headers: Mapping[str, str], read: Reader) -> Receipt:
    """Make one POST to a provider outside AWS, and tell accepted, refused and unknown apart."""
    bounds = https.Bounds(aws.SEND_CONNECT_SECONDS, MOST_SECONDS, _MOST_BYTES)
    try:
        status, content = https.post(url, body.encode(), headers, bounds)
    except https.NotConnectedError as error:
        return Receipt(Outcome.REFUSED, reason=str(error), retryable=True)
    except https.NoAnswerError as error:
        return Receipt(Outcome.UNKNOWN, reason=str(error))
    refused = 400 <= status < 500
    if refused or 200 <= status < 300:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            return replace(read(status, json.loads(content)), retryable=status == 429)
    outcome = Outcome.REFUSED if refused else Outcome.UNKNOWN
    return Receipt(outcome, reason=f"http_{status}", retryable=status == 429)
