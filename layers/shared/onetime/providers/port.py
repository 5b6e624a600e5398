"""What a provider has to do, and what it answers.

A provider is a module of this package with two classes: `Options`, which is what a team can set,
and `Sender`. The channels that it can carry name it in `onetime.core.channels`.
"""

import importlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any, Protocol

from pydantic import Field

from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.components import component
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
    free_at: int | None = None
    """When the limit of ours that has refused it will have room."""
    will_report: bool = False
    """This stack will hear if the message does not arrive."""


@component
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
