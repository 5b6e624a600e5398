"""Runs the queue's tasks. One that keeps failing ends in the dead-letter queue, alone."""

from collections.abc import Callable, Mapping
from typing import Any

from aws_lambda_powertools.utilities.data_classes import SQSRecord

from onetime.core import telemetry
from onetime.core.clock import DAY, MINUTE, Clock
from onetime.core.components import component
from onetime.core.telemetry import Metric
from onetime.outbox.bus import EventBus
from onetime.outbox.events import DomainEvent
from onetime.outbox.job_store import CLAIM_SECONDS, JobStore
from onetime.outbox.jobs import (
    Job,
    JobDroppedError,
    NotSentError,
    RetryLaterError,
    SendAgainError,
    UndeliverableError,
    WaitForTurnError,
    Work,
)
from onetime.outbox.queue import MOST_ATTEMPTS, Queue, Task
from onetime.storage.items import Item
from onetime.storage.writes import Put

JobHandler = Callable[[Job[Any]], None]
"""Runs at least once for each job, and raises the errors of `jobs` to say how it ended."""

_LONGEST_WAIT = DAY


@component
class Worker:
    handlers: Mapping[type[Work], JobHandler]
    jobs: JobStore
    queue: Queue
    bus: EventBus
    clock: Clock
    note_drop: Callable[[str, str], None] = lambda kind, reason: None
    """Takes a dropped job's kind and the reason."""
    record_report: Callable[[Item], None] | None = None

    def work(self, record: SQSRecord) -> None:
        """Run one task, or raise RetryLaterError so that SQS delivers it again."""
        attempts = int(record.attributes.approximate_receive_count)
        with telemetry.scope():
            try:
                self._attempt(Task.model_validate_json(record.body), attempts)
            except RetryLaterError as error:
                telemetry.record("job_postponed", reason=str(error))
            except Exception as error:  # noqa: BLE001 - Its text may quote an address.
                telemetry.record_fault(error)
            else:
                return
        # The first wait lets this attempt's claim lapse.
        self.queue.back_off(
            record.receipt_handle, attempts, first=CLAIM_SECONDS, longest=15 * MINUTE
        )
        raise RetryLaterError

    def _attempt(self, task: Task, attempts: int) -> None:
        if task.event and self.bus.publish([task.event]):
            raise RetryLaterError("publishing_failed")
        if task.report and self.record_report:
            self.record_report(task.report)
        if task.job and (item := self.jobs.claim(task.job, self.clock.now())):
            telemetry.bind(job=task.job, job_kind=item["kind"])
            (work,) = (work for work in self.handlers if work.kind == item["kind"])
            job = Job.model_validate(item | {"data": work.model_validate(item["data"])})
            self._run(job, last_attempt=attempts >= MOST_ATTEMPTS)

    def _run(self, job: Job, *, last_attempt: bool) -> None:
        if job.delay and job.due_at > self.clock.now():  # Its wait is longer than SQS can delay.
            self._wait(job, job.due_at)
            return
        try:
            self.handlers[type(job.data)](job)
        except WaitForTurnError as error:
            if error.free_at - job.created_at < _LONGEST_WAIT:
                self._wait(job, error.free_at)
            else:
                self._give_up(job, error)
        except SendAgainError as error:
            if last_attempt:  # The job stays, so that a redrive can still send it.
                self.jobs.report(self._failure(job, error))
            raise RetryLaterError(str(error)) from None
        except UndeliverableError as error:
            self._give_up(job, error)
        except JobDroppedError as error:
            self.note_drop(job.data.kind, str(error))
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
