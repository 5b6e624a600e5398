"""What is handed to a provider, and what comes back."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from onetime.core.keys import RootKey
from onetime.core.models import Channel


@dataclass(frozen=True)
class Recipient:
    """An address in its one normal form: E.164, or lower-case ASCII for e-mail."""

    channel: Channel
    address: str = field(repr=False)
    country: str = ""

    def id(self, root: RootKey) -> str:
        """Return the digest that stands for this address in keys and logs."""
        return root.digest("recipient", self.channel, self.address)

    def log_fields(self, root: RootKey) -> dict[str, object]:
        return {"channel": self.channel, "country": self.country or None, "to": self.id(root)}


@dataclass(frozen=True, repr=False)
class Message:
    to: Recipient
    text: str
    subject: str = ""
    html: str = ""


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
    passing: bool = False
    """The refusal was for load or the network, and says nothing about the message."""


class Sender(Protocol):
    def send(self, message: Message) -> Receipt:
        """Hand the message over at most once. A provider's failure is a receipt, not an error."""
