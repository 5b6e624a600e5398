"""The stream's one reader: jobs go on to the queue, and events to EventBridge.

Lambda replays a shard from its first failed record, holding up all that follows. So an event that
cannot be published goes to the queue as well, and only the queue or the table fails a record.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from onetime.core import telemetry
from onetime.core.errors import UnavailableError
from onetime.core.items import Item, from_wire
from onetime.delivery.events import EVENT_PREFIX, DomainEvent, EventBus
from onetime.delivery.jobs import JOB_PREFIX
from onetime.delivery.queue import Queue, Task

EventReader = Callable[[Item, Item], DomainEvent | None]
"""Finds an event in an item's old and new image."""


@dataclass(frozen=True)
class Relay:
    queue: Queue
    bus: EventBus
    read_event: EventReader
    count_events: Callable[[Sequence[DomainEvent]], None]
    """Keeps totals. It is given an event again when its record is replayed."""

    def relay(self, records: Sequence[Item]) -> list[str]:
        """Return the sequence numbers of the records that have to be replayed."""
        tasks: dict[str, Task] = {}
        for change in (record["dynamodb"] for record in records):
            try:
                tasks[change["SequenceNumber"]] = self._read(change)
            except ValueError as error:  # No replay could mend it.
                telemetry.record_fault(error, "unreadable_record")

        events = {number: task.event for number, task in tasks.items() if task.event}
        unpublished = self.bus.publish(list(events.values()))
        failed = self.queue.send(
            {
                number: task
                for number, task in tasks.items()
                if task.job or task.event in unpublished
            }
        )
        try:
            self.count_events(list(events.values()))
        except UnavailableError as error:
            telemetry.record_fault(error, error.reason)
            failed += events
        return sorted(set(failed), key=int)

    def _read(self, change: Item) -> Task:
        old, new = (from_wire(change.get(image, {})) for image in ("OldImage", "NewImage"))
        key = change["Keys"]["pk"]["S"]
        if key.startswith(JOB_PREFIX):
            return Task(job=key.removeprefix(JOB_PREFIX))
        if key.startswith(EVENT_PREFIX):
            return Task(event=DomainEvent.model_validate(new))
        return Task(event=self.read_event(old, new))
