"""A change in the table, and what a subscriber to the relay has to do with one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from onetime.outbox.events import DomainEvent
from onetime.storage.items import Item
from onetime.storage.writes import Key


@dataclass(frozen=True, repr=False)
class Change:
    number: str
    """Its sequence number in the stream."""
    key: Key
    old: Item
    new: Item
    event: DomainEvent | None


class Subscriber(Protocol):
    def wants(self, change: Change) -> bool: ...

    def take(self, changes: Sequence[Change]) -> list[str]:
        """Handle the wanted changes, and return the numbers of those that have to come again.

        Raises:
            UnavailableError: All of them have to.
        """
