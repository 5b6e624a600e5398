"""The relay's own subscribers: jobs go to the worker, and events to EventBridge and webhooks."""

from collections.abc import Callable, Sequence

from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.outbox.bus import EventBus
from onetime.outbox.changes import Change
from onetime.outbox.jobs import JOB_PREFIX
from onetime.outbox.queue import Queue, Task, Webhook


@component
class QueueJobs:
    queue: Queue
    takes_kind: Callable[[str], bool]
    is_bulk: bool | None = None

    def wants(self, change: Change) -> bool:
        return change.key.pk.startswith(JOB_PREFIX) and self.takes_kind(change.new.get("kind", ""))

    def take(self, changes: Sequence[Change]) -> list[str]:
        ids = {change.number: change.key.pk.removeprefix(JOB_PREFIX) for change in changes}
        return self.queue.send({n: Task(job=job, is_bulk=self.is_bulk) for n, job in ids.items()})


@component
class PublishEvents:
    """A failed record holds up its whole shard, so the worker retries an event that fails here."""

    bus: EventBus
    queue: Queue

    def wants(self, change: Change) -> bool:
        return change.event is not None

    def take(self, changes: Sequence[Change]) -> list[str]:
        unpublished = self.bus.publish([change.event for change in changes if change.event])
        return self.queue.send(
            {c.number: Task(event=c.event) for c in changes if c.event in unpublished}
        )


@component
class QueueWebhooks:
    queue: Queue
    clock: Clock

    def wants(self, change: Change) -> bool:
        return change.event is not None

    def take(self, changes: Sequence[Change]) -> list[str]:
        now = self.clock.now()
        return self.queue.send(
            {c.number: Webhook(event=c.event, queued_at=now) for c in changes if c.event}
        )
