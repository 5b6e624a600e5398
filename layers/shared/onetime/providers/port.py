"""What a provider has to do, and what it answers.

A provider is a module of this package with two classes: `Options`, which is what a team can set,
and `Sender`. The channels that it can carry name it in `onetime.core.channels`.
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
"""The reason for a refusal that no other provider may go round."""

Region = Annotated[str, Field(pattern=r"^[a-z]+(-[a-z]+)+-[0-9]+$")]
PROVIDER_ID = r"[\w.:-]{1,128}"

_NEVER_LEFT = (
    exceptions.ConnectTimeoutError,
    exceptions.EndpointConnectionError,
    exceptions.NoCredentialsError,
    exceptions.ParamValidationError,
    exceptions.ProxyConnectionError,
)

MOST_SECONDS = aws.SEND_CONNECT_SECONDS + aws.SEND_ANSWER_SECONDS
_MOST_BYTES = 64 * 1024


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
    """The refusal was for load or the network, and says nothing about the message."""
    will_report: bool = False
    """This stack will hear if the message does not arrive."""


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
        """It tells one provider's calls from another's, in the logs of the service."""
        return f"onetime-provider/{self.name}"

    def credentials(self, model: type[ModelT]) -> ModelT:
        try:
            return model.model_validate(self.secret.document())
        except (ValueError, AttributeError):
            raise UnavailableError("keys:malformed_credentials") from None


class ProviderOptions(Section):
    def obstacle(self, channel: Channel, country: str) -> str | None:
        """Say why a route to this country, or to `default`, could never work. The build asks."""
        return None


class Sender(Protocol):
    def send(self, message: Message) -> Receipt:
        """Hand the message over at most once. A provider's failure is a receipt, not an error."""


class Provider(Protocol):
    """The module itself."""

    Options: type[ProviderOptions]
    Sender: Callable[[Any, Context], Sender]
    """Gets its client and its credentials, or raises UnavailableError. It sends nothing."""


def secret_name(stack_name: str, provider: str) -> str:
    """Name the secret that holds a provider's credentials. The template's grant matches it."""
    return f"{stack_name}/providers/{provider}"


def provider_of_kind(kind: str) -> Provider:
    return importlib.import_module(f"onetime.providers.{kind}")


def if_shaped(value: object, pattern: str) -> str | None:
    """Keep what a provider says only if it cannot be quoting an address, since it is logged."""
    return str(value) if value is not None and re.fullmatch(pattern, str(value)) else None


def receipt_of(send: Callable[[], Mapping[str, str]], *, will_report: bool) -> Receipt:
    """Make a call to an AWS service that sends, and that answers with a `MessageId`."""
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
            # End User Messaging has one error for many causes, and names the cause apart.
            cause = if_shaped(error.response.get("Reason"), r"[A-Z_]+")
            reason = OPTED_OUT if cause == "DESTINATION_PHONE_NUMBER_OPTED_OUT" else cause or reason
            return Receipt(Outcome.REFUSED, reason=reason, retryable=throttled)
    return Receipt(Outcome.UNKNOWN, reason=reason)


Reader = Callable[[int, Any], Receipt]
"""Takes the status and the JSON of a 2xx or 4xx answer, and says what they mean."""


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
