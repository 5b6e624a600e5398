"""What a provider has to do, and what it answers.

A provider is a module of this package with two classes: `Options`, which is what a team can set,
and `Sender`. The channels that it can carry name it in `onetime.core.channels`.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol

from onetime.core.policy import Section
from onetime.core.settings import Settings
from onetime.wording.message import Message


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


class Sender(Protocol):
    def send(self, message: Message) -> Receipt:
        """Hand the message over at most once. A provider's failure is a receipt, not an error."""


class Provider(Protocol):
    """The module itself."""

    Options: type[Section]
    Sender: Callable[[Any, Settings], Sender]
    """Takes the options and the stack's settings, and builds any client that it needs."""


def provider_of_kind(kind: str) -> Provider:
    return importlib.import_module(f"onetime.providers.{kind}")
