"""The stream's one reader. It shows each change in the table to a list of subscribers.

Lambda replays a shard from its first failed record, so a subscriber may see a change again.
"""

from collections.abc import Callable, Sequence

from aws_lambda_powertools.utilities.data_classes.dynamo_db_stream_event import (
    DynamoDBRecord,
    DynamoDBStreamEvent,
)

from onetime.core import telemetry
from onetime.core.components import component
from onetime.core.errors import UnavailableError
from onetime.outbox.changes import Change, Subscriber
from onetime.outbox.events import EVENT_PREFIX, DomainEvent
from onetime.storage.items import Item, from_wire
from onetime.storage.writes import Key

EventReader = Callable[[Item, Item], DomainEvent | None]
"""Finds an event in an item's old and new image."""


@component
class Relay:
    event_readers: Sequence[EventReader]
    """For the events that have no item of their own."""
    subscribers: Sequence[Subscriber]

    def relay(self, stream: DynamoDBStreamEvent) -> list[str]:
        """Return the sequence numbers of the records that have to be replayed."""
        changes = []
        for record in stream.records:
            try:
                changes.append(self._read(record))
            except ValueError as error:  # No replay could mend it.
                telemetry.record_fault(error, "unreadable_record")

        failed: set[str] = set()
        for subscriber in self.subscribers:
            wanted = [change for change in changes if _wants(subscriber, change)]
            try:
                failed.update(subscriber.take(wanted) if wanted else [])
            except UnavailableError as error:
                telemetry.record_fault(error)
                failed.update(change.number for change in wanted)
        return sorted(failed, key=int)

    def _read(self, record: DynamoDBRecord) -> Change:
        # Powertools would decode the images' integers as Decimals, unlike the table's own reads.
        raw = record["dynamodb"]
        keys, old, new = (from_wire(raw.get(part, {})) for part in ("Keys", "OldImage", "NewImage"))
        key = Key(**keys)
        if key.pk.startswith(EVENT_PREFIX):
            event: DomainEvent | None = DomainEvent.model_validate(new)
        else:
            event = next(filter(None, (read(old, new) for read in self.event_readers)), None)
        return Change(raw["SequenceNumber"], key, old, new, event)


def _wants(subscriber: Subscriber, change: Change) -> bool:
    try:
        return subscriber.wants(change)
    except ValueError as error:
        telemetry.record_fault(error, "unreadable_record")
        return False
