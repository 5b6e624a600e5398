"""Runs the queue's tasks. One that keeps failing ends in the dead-letter queue, and is reported."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from aws_lambda_powertools.utilities.data_classes import SQSRecord

from onetime.core import telemetry
from onetime.core.clock import DAY, MINUTE, Clock
from onetime.core.components import component
from onetime.core.errors import UnavailableError
from onetime.core.telemetry import Metric
from onetime.outbox.bus import EventBus
from onetime.outbox.events import DomainEvent
from onetime.outbox.job_store import CLAIM_SECONDS, JobStore
from onetime.outbox.jobs import (
    PACE,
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
from onetime.storage.counters import Charge
from onetime.storage.items import Item
from onetime.storage.writes import Put

JobHandler = Callable[[Job[Any]], None]
"""Runs at least once for each job, and raises the errors of `jobs` to say how it ended."""

_LONGEST_WAIT = DAY


class Handlers(NamedTuple):
    """What a worker does with each kind of task."""

    jobs: Mapping[type[Work], JobHandler]
    note_drop: Callable[[Job, JobDroppedError], None] = lambda job, error: None
    describe: Callable[[Job], Mapping[str, str]] = lambda job: {}
    """Names the message of a job that never ran to its end, for `delivery.failed`."""
    record_report: Callable[[Item], None] | None = None
    add_tallies: Callable[[list[Item]], None] | None = None
    pay_out: Callable[[list[Charge]], None] | None = None


@component
class Worker:
    handlers: Callable[[], Handlers]
    """They need the root key. Without that, a task still backs off and is reported in the end."""
    jobs: JobStore
    queue: Queue
    bus: EventBus
    clock: Clock
    bulk_queue: Queue | None = None
    """Only the worker that sends messages has one, and only it reports dead letters."""

    def work(self, record: SQSRecord) -> None:
        """Run one task, or raise RetryLaterError so that SQS delivers it again."""
        attempts, task = int(record.attributes.approximate_receive_count), Task()
        with telemetry.scope():
            try:
                task = Task.model_validate_json(record.body)
                self._attempt(task, attempts)
            except RetryLaterError as error:
                telemetry.record("job_postponed", reason=str(error))
            except Exception as error:  # noqa: BLE001 - Its text may quote an address.
                telemetry.record_fault(error)
            else:
                return
        # The first wait lets this attempt's claim lapse.
        self._queue_of(task).back_off(
            record.receipt_handle, attempts, first=CLAIM_SECONDS, longest=15 * MINUTE
        )
        raise RetryLaterError

    def _attempt(self, task: Task, attempts: int) -> None:
        if task.event and self.bus.publish([task.event]):
            raise RetryLaterError("publishing_failed")
        if task.report and (record_report := self.handlers().record_report):
            record_report(task.report)
        if task.tallies and (add_tallies := self.handlers().add_tallies):
            add_tallies(task.tallies)
        if task.charges and (pay_out := self.handlers().pay_out):
            pay_out(task.charges)
        if task.job and task.last_tried_at:
            self._report_if_undone(task, task.job, task.last_tried_at)
        elif task.job:
            is_last = attempts >= MOST_ATTEMPTS
            if is_last and self.bulk_queue:
                # Queued first, since this attempt may crash, or find the table down.
                afterwards = Task(job=task.job, last_tried_at=self.clock.now())
                self.queue.send_later(afterwards, CLAIM_SECONDS)
            if item := self.jobs.claim(task.job, self.clock.now()):
                telemetry.bind(job=task.job, job_kind=item["kind"])
                self._run(task, self._job_in(item), last_attempt=is_last)

    def _job_in(self, item: Item) -> Job:
        (work,) = (work for work in self.handlers().jobs if work.kind == item["kind"])
        return Job.model_validate(item | {"data": work.model_validate(item["data"])})

    def _run(self, task: Task, job: Job, *, last_attempt: bool) -> None:
        if job.delay and job.due_at > self.clock.now():  # Its wait is longer than SQS can delay.
            self._wait(task, job, job.due_at, "not_due")
            return
        try:
            self.handlers().jobs[type(job.data)](job)
        except WaitForTurnError as error:
            if error.cause != PACE and job.anonymous and not job.data.for_owner:
                task = Task(job=task.job, is_bulk=True)  # A flood must not queue before recovery.
            if error.free_at < max(job.created_at + _LONGEST_WAIT, job.of_use_until):
                self._wait(task, job, error.free_at, error.cause)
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

    def _wait(self, task: Task, job: Job, until: int, cause: str) -> None:
        """Queue the job afresh, so that waiting uses none of its attempts."""
        self.jobs.postpone(job, until)
        self._queue_of(task).send_later(task, until - self.clock.now())
        telemetry.record("job_postponed", reason=cause)

    def _give_up(self, job: Job, error: NotSentError) -> None:
        self.jobs.finish(job, self._failure(job.id, str(error), error.about))
        channel, metrics = error.about["channel"], {Metric.UNDELIVERED: 1}
        telemetry.record("delivery_refused", metrics, channel=channel, reason=str(error))

    def _report_if_undone(self, task: Task, job_id: str, last_tried_at: int) -> None:
        """Tell the team of a dead letter. Its event has the id of any that was stored before."""
        try:
            if item := self.jobs.find_undone(job_id, due_by=last_tried_at):
                about: Mapping[str, str] = {}
                with suppress(ValueError, LookupError):  # Being unreadable may be what killed it.
                    about = self.handlers().describe(self._job_in(item))
                self.jobs.report(self._failure(job_id, "dead_letter", about))
        except UnavailableError as error:  # This one has to outlast the outage.
            telemetry.record_fault(error)
            self.queue.send_later(task, 5 * MINUTE)

    def _queue_of(self, task: Task) -> Queue:
        return self.bulk_queue if task.is_bulk and self.bulk_queue else self.queue

    def _failure(self, job_id: str, reason: str, about: Mapping[str, str]) -> Put:
        event_id, now = f"failed-{job_id}", self.clock.now()
        return DomainEvent.of(
            "delivery.failed", event_id=event_id, at=now, reason=reason, **about
        ).recording()
