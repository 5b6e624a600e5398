"""Runs the queue's tasks. One that keeps failing ends in the dead-letter queue, alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from onetime.core import telemetry
from onetime.core.clock import DAY, Clock
from onetime.core.errors import UnavailableError
from onetime.core.items import Item
from onetime.core.telemetry import Metric
from onetime.core.writes import Put
from onetime.delivery.events import DomainEvent, EventBus
from onetime.delivery.jobs import (
    Job,
    JobDroppedError,
    JobStore,
    NotSentError,
    RetryLaterError,
    SendAgainError,
    UndeliverableError,
    WaitForTurnError,
)
from onetime.delivery.queue import MOST_ATTEMPTS, Queue, Task

JobHandler = Callable[[Job], None]
"""Runs at least once for each job, and raises the errors of `jobs` to say how it ended."""

_LONGEST_WAIT = DAY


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
            self.queue.back_off(record["receiptHandle"], _attempts(record))
        return [record["messageId"] for record in failed]

    def _attempt(self, record: Item) -> bool:
        with telemetry.scope():
            try:
                task = Task.model_validate_json(record["body"])
                if task.event and self.bus.publish([task.event]):
                    raise RetryLaterError("publishing_failed")
                if task.job and (job := self.jobs.claim(task.job, self.clock.now())):
                    telemetry.bind(job=job.id, job_kind=job.kind)
                    self._run(job, last_attempt=_attempts(record) >= MOST_ATTEMPTS)
            except RetryLaterError as error:
                telemetry.record("job_postponed", reason=str(error))
            except UnavailableError as error:
                telemetry.record_fault(error, error.reason)
            except Exception as error:  # noqa: BLE001 - It must not take the batch with it.
                telemetry.record_fault(error)
            else:
                return True
        return False

    def _run(self, job: Job, *, last_attempt: bool) -> None:
        if job.delay and job.due_at > self.clock.now():  # Its wait is longer than SQS can delay.
            self._wait(job, job.due_at)
            return
        try:
            self.handlers[job.kind](job)
        except WaitForTurnError as error:
            if error.free_at - job.created_at < _LONGEST_WAIT:
                self._wait(job, error.free_at)
            else:
                self._give_up(job, error)
        except SendAgainError as error:
            if last_attempt:  # The job stays, so that a redrive can still send it.
                self.jobs.keep(self._failure(job, error))
            raise RetryLaterError(str(error)) from None
        except UndeliverableError as error:
            self._give_up(job, error)
        except JobDroppedError as error:
            self.jobs.finish(job)
            telemetry.record("challenge_rejected", reason=str(error))
        else:
            self.jobs.finish(job)

    def _wait(self, job: Job, until: int) -> None:
        """Queue the job afresh, so that waiting uses none of its attempts."""
        self.jobs.postpone(job, until)
        self.queue.send_later(Task(job=job.id), until - self.clock.now())
        telemetry.record("job_postponed", reason="pace")

    def _give_up(self, job: Job, error: NotSentError) -> None:
        self.jobs.finish(job, self._failure(job, error))
        telemetry.record("delivery_refused", {Metric.UNDELIVERED: 1}, reason=str(error))

    def _failure(self, job: Job, error: NotSentError) -> Put:
        telemetry.bind(channel=error.about["channel"])
        return DomainEvent.of(
            "delivery.failed",
            event_id=f"failed-{job.id}",
            at=self.clock.now(),
            reason=str(error),
            **error.about,
        ).recording()


def _attempts(record: Item) -> int:
    return int(record["attributes"]["ApproximateReceiveCount"])
