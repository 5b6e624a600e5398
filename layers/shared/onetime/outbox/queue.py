"""The SQS queues that the relay feeds, for the worker and for webhooks, and their messages."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from onetime.core import aws, telemetry
from onetime.core.aws import AWS_ERRORS, Client, error_name
from onetime.core.clock import MINUTE
from onetime.core.errors import UnavailableError
from onetime.core.models import Model
from onetime.core.settings import Settings
from onetime.outbox.events import DomainEvent
from onetime.storage.counters import Charge
from onetime.storage.writes import Item

MOST_ATTEMPTS = 6
"""The `maxReceiveCount` of the worker's queue, after which a task becomes a dead letter."""

_ENTRIES_PER_CALL = 10
_LONGEST_DELAY = 15 * MINUTE  # SQS's limit.


class Task(Model):
    """A message for the worker. It has a job, an event, a report, claims, tallies or charges."""

    job: str | None = None
    """A job's id."""
    last_tried_at: int | None = None
    """The time of the job's last attempt. If set, the task only reports a job left unfinished."""
    event: DomainEvent | None = None
    """An event that the relay could not publish."""
    report: Item | None = None
    """A provider's report that could not be stored. It holds no address."""
    claims: Item | None = None
    """The ids of messages that an unsigned callback says have failed, and that are in doubt."""
    tallies: list[Item] | None = None
    """Tallies that the relay could not add to the totals."""
    charges: list[Charge] | None = None
    """Credits for confirmed messages that the relay could not add to the allowances."""


class Webhook(Model):
    """A message on the webhooks' queue."""

    event: DomainEvent
    queued_at: int


def body_of(task: Task | Webhook) -> str:
    """Serialise as ASCII, since SQS refuses some characters that a subject or benefit can hold."""
    return json.dumps(task.model_dump(exclude_none=True))


@dataclass(frozen=True)
class Queue:
    client: Client
    url: str

    def send(self, tasks: Mapping[str, Task | Webhook]) -> list[str]:
        """Queue the tasks, and return the names of those that may have failed."""
        entries = [{"Id": name, "MessageBody": body_of(task)} for name, task in tasks.items()]
        failed: list[str] = []
        for start in range(0, len(entries), _ENTRIES_PER_CALL):
            batch = entries[start : start + _ENTRIES_PER_CALL]
            try:
                answer = self.client.send_message_batch(QueueUrl=self.url, Entries=batch)
            except AWS_ERRORS as error:
                telemetry.record_fault(error, f"queue:{error_name(error)}")
                return failed + [entry["Id"] for entry in entries[start:]]
            for entry in answer.get("Failed", []):  # SQS raises nothing for a failed entry.
                telemetry.record("queueing_failed", reason=entry["Code"])
                failed.append(entry["Id"])
        return failed

    def send_later(self, task: Task, seconds: int) -> None:
        """Queue a task with a delay, which is capped at the longest that SQS allows."""
        try:
            self.client.send_message(
                QueueUrl=self.url,
                MessageBody=body_of(task),
                DelaySeconds=max(0, min(seconds, _LONGEST_DELAY)),
            )
        except AWS_ERRORS as error:
            raise UnavailableError(f"queue:{error_name(error)}") from error

    def back_off(self, receipt_handle: str, attempts: int, *, first: int, longest: int) -> None:
        """Have a task come back later, after a wait that doubles with each attempt."""
        wait = min(first << (attempts - 1), longest)
        try:
            self.client.change_message_visibility(
                QueueUrl=self.url, ReceiptHandle=receipt_handle, VisibilityTimeout=wait
            )
        except AWS_ERRORS as error:  # The queue's visibility timeout brings the task back anyway.
            telemetry.record_fault(error, f"queue:{error_name(error)}")


@dataclass(frozen=True)
class Queues:
    """The worker's queues, kept separate so that a backlog in one does not delay the others."""

    jobs: Queue
    bulk: Queue
    """For the jobs that come in thousands, such as an import's invitations."""
    timers: Queue
    """For the jobs that send no message, and are tried for days until they succeed."""

    @classmethod
    def build(cls, stack: Settings) -> Self:
        urls = stack.job_queue, stack.bulk_queue, stack.lapse_queue
        return cls(*(Queue(aws.client("sqs"), url) for url in urls))

    def with_arn(self, arn: str) -> Queue:
        by_name = {q.url.rpartition("/")[2]: q for q in (self.jobs, self.bulk, self.timers)}
        return by_name.get(arn.rpartition(":")[2], self.jobs)
