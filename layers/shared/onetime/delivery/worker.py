"""Runs the queue's tasks. One that keeps failing ends in the dead-letter queue, alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from onetime.core import telemetry
from onetime.core.clock import Clock
from onetime.core.errors import UnavailableError
from onetime.core.items import Item
from onetime.core.telemetry import Metric
from onetime.delivery.events import DomainEvent, EventBus
from onetime.delivery.jobs import (
    Job,
    JobDroppedError,
    JobStore,
    RetryLaterError,
    UndeliverableError,
)
from onetime.delivery.queue import Queue, Task

JobHandler = Callable[[Job], None]
"""Runs at least once for each job, and raises the errors of `jobs` to say how it ended."""


@dataclass(frozen=True)
class Worker:
    handlers: Mapping[str, JobHandler]
    jobs: JobStore
    queue: Queue
    bus: EventBus
    clock: Clock

    def work(self, records: Sequence[Item]) -> list[str]:
        """Return the ids of the messages that have to come back."""
        failed = [record for record in records if not self._attempt(record)]
        for record in failed:
            attempts = int(record["attributes"]["ApproximateReceiveCount"])
            self.queue.back_off(record["receiptHandle"], attempts)
        return [record["messageId"] for record in failed]

    def _attempt(self, record: Item) -> bool:
        with telemetry.scope():
            try:
                task = Task.model_validate_json(record["body"])
                if task.event and self.bus.publish([task.event]):
                    raise RetryLaterError("publishing_failed")
                if task.job and (job := self.jobs.claim(task.job, self.clock.now())):
                    telemetry.bind(job=job.id, job_kind=job.kind)
                    self._run(job)
            except RetryLaterError as error:
                telemetry.record("job_postponed", reason=str(error))
            except UnavailableError as error:
                telemetry.record_fault(error, error.reason)
            except Exception as error:  # noqa: BLE001 - It must not take the batch with it.
                telemetry.record_fault(error)
            else:
                return True
        return False

    def _run(self, job: Job) -> None:
        now = self.clock.now()
        try:
            if now >= job.expires_at:
                raise JobDroppedError("expired")
            self.handlers[job.kind](job)
        except UndeliverableError as error:
            reason = str(error)
            failure = DomainEvent.of(
                "delivery.failed", event_id=f"failed-{job.id}", at=now, reason=reason, **error.about
            )
            self.jobs.finish(job, failure.recording())
            telemetry.record("delivery_refused", {Metric.UNDELIVERED: 1}, reason=reason)
        except JobDroppedError as error:
            self.jobs.finish(job)
            telemetry.record("challenge_rejected", reason=str(error))
        else:
            self.jobs.finish(job)
