"""Runs queued tasks. A task that keeps failing goes to the dead-letter queue and is reported."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from aws_lambda_powertools.utilities.data_classes import SQSRecord

from onetime.core import telemetry
from onetime.core.clock import DAY, MINUTE, Clock
from onetime.core.errors import UnavailableError
from onetime.core.telemetry import Metric
from onetime.outbox.events import DomainEvent, EventBus
from onetime.outbox.jobs import (
    CLAIM_SECONDS,
    PACE,
    Job,
    JobDroppedError,
    JobStore,
    NotSentError,
    RetryLaterError,
    SendAgainError,
    UndeliverableError,
    WaitForTurnError,
    Work,
)
from onetime.outbox.queue import MOST_ATTEMPTS, Queue, Queues, Task
from onetime.storage.writes import Item, Put

JobHandler = Callable[[Job[Any]], None]
"""Runs at least once per job, and raises an error from `outbox.jobs` if the job is not done."""
Jobs = Mapping[type[Work], JobHandler]
"""How a feature registers its kinds of job."""

_LONGEST_WAIT = DAY


class Handlers(Protocol):
    """What the worker does with each kind of task."""

    @property
    def jobs(self) -> Jobs: ...

    def note_drop(self, job: Job, error: JobDroppedError) -> None: ...

    def describe(self, job: Job) -> Mapping[str, str]:
        """Identify an unfinished job's message, for the `delivery.failed` event."""

    def catch_up(self, task: Task) -> None:
        """Store the report, tallies or charges that had to wait, or look into the claims."""


@dataclass(frozen=True)
class Worker:
    handlers: Callable[[], Handlers]
    """Built late, so that a task still backs off and is reported if the root key cannot be read."""
    jobs: JobStore
    queues: Queues
    bus: EventBus
    clock: Clock

    def work(self, record: SQSRecord) -> None:
        """Run one task, or raise RetryLaterError so that SQS delivers it again."""
        attempts = int(record.attributes.approximate_receive_count)
        queue = self.queues.with_arn(record.event_source_arn)
        with telemetry.scope():
            try:
                self._attempt(Task.model_validate_json(record.body), queue, attempts)
            except RetryLaterError as error:
                telemetry.record("job_postponed", reason=str(error))
            except Exception as error:  # noqa: BLE001 - The error's text may quote an address.
                telemetry.record_fault(error)
            else:
                return
        # The first wait lets this attempt's claim lapse.
        queue.back_off(record.receipt_handle, attempts, first=CLAIM_SECONDS, longest=15 * MINUTE)
        raise RetryLaterError

    def _attempt(self, task: Task, queue: Queue, attempts: int) -> None:
        if task.event and self.bus.publish([task.event]):
            raise RetryLaterError("publishing_failed")
        if task.report or task.claims or task.tallies or task.charges:
            self.handlers().catch_up(task)
        if task.job and task.last_tried_at:
            self._report_if_undone(task, task.job, task.last_tried_at)
        elif task.job:
            is_last = attempts >= MOST_ATTEMPTS
            if is_last and queue is not self.queues.timers:
                # Queue the follow-up first, since this attempt may crash or find the table down.
                afterwards = Task(job=task.job, last_tried_at=self.clock.now())
                self.queues.jobs.send_later(afterwards, CLAIM_SECONDS)
            if item := self.jobs.claim(task.job, self.clock.now()):
                telemetry.bind(job=task.job, job_kind=item["kind"])
                self._run(queue, self._job_in(item), last_attempt=is_last)

    def _job_in(self, item: Item) -> Job:
        (work,) = (work for work in self.handlers().jobs if work.kind == item["kind"])
        return Job.model_validate(item | {"data": work.model_validate(item["data"])})

    def _run(self, queue: Queue, job: Job, *, last_attempt: bool) -> None:
        if job.delay and job.due_at > self.clock.now():  # SQS cannot delay a task for long enough.
            self._wait(queue, job, job.due_at, "not_due")
            return
        try:
            self.handlers().jobs[type(job.data)](job)
        except WaitForTurnError as error:
            if error.cause != PACE and job.anonymous and not job.data.for_owner:
                queue = self.queues.bulk  # A flood of sign-ups must not queue before a recovery.
            if error.free_at < max(job.created_at + _LONGEST_WAIT, job.of_use_until):
                self._wait(queue, job, error.free_at, error.cause)
            else:
                self._give_up(job, error)
        except SendAgainError as error:
            if last_attempt:  # The job stays, so that a redrive can still send it.
                self.jobs.report(self._failure(job.id, str(error), error.about))
            raise RetryLaterError(str(error)) from None
        except UndeliverableError as error:
            self._give_up(job, error)
        except JobDroppedError as error:
            self.handlers().note_drop(job, error)
            self.jobs.finish(job)
            telemetry.record("challenge_rejected", reason=str(error))
        else:
            self.jobs.finish(job)

    def _wait(self, queue: Queue, job: Job, until: int, cause: str) -> None:
        """Queue the job afresh, so that waiting uses none of its attempts."""
        self.jobs.postpone(job, until)
        queue.send_later(Task(job=job.id), until - self.clock.now())
        telemetry.record("job_postponed", reason=cause)

    def _give_up(self, job: Job, error: NotSentError) -> None:
        self.jobs.finish(job, self._failure(job.id, str(error), error.about))
        channel, metrics = error.about["channel"], {Metric.UNDELIVERED: 1}
        telemetry.record("delivery_refused", metrics, channel=channel, reason=str(error))

    def _report_if_undone(self, task: Task, job_id: str, last_tried_at: int) -> None:
        """Report a dead letter as `delivery.failed`, reusing the id of any earlier such event."""
        try:
            if item := self.jobs.find_undone(job_id, due_by=last_tried_at):
                about: Mapping[str, str] = {}
                with suppress(ValueError, LookupError):  # The job itself may be unreadable.
                    about = self.handlers().describe(self._job_in(item))
                self.jobs.report(self._failure(job_id, "dead_letter", about))
        except UnavailableError as error:  # Queue it again, so the report outlasts the outage.
            telemetry.record_fault(error)
            self.queues.jobs.send_later(task, 5 * MINUTE)

    def _failure(self, job_id: str, reason: str, about: Mapping[str, str]) -> Put:
        event_id, now = f"failed-{job_id}", self.clock.now()
        return DomainEvent.of(
            "delivery.failed", event_id=event_id, at=now, reason=reason, **about
        ).recording()
