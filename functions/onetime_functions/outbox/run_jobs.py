"""Run the queues' jobs: mails, notices, temporary passwords, and holds that lapse."""

from collections.abc import Mapping
from dataclasses import dataclass

from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    process_partial_response,
)

from onetime.accounts.jobs import AccountJobs
from onetime.core.building import built
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.function import background
from onetime.core.keys import RootKey
from onetime.delivery.callbacks import Callbacks
from onetime.delivery.counts import Totals
from onetime.delivery.feedback import FeedbackRecorder
from onetime.delivery.refusals import Refusals
from onetime.delivery.sender import Sender
from onetime.links.mailing import LinkMailer
from onetime.outbox.events import EventBus
from onetime.outbox.jobs import Job, JobDroppedError, JobStore
from onetime.outbox.queue import Queues, Task
from onetime.outbox.worker import Jobs, Worker
from onetime.redeem.settling import Settler
from onetime.storage.writes import Item


@dataclass(frozen=True)
class Tasks:
    """Every feature's jobs. What was queued is finished even if its feature has been turned off."""

    accounts: AccountJobs
    links: LinkMailer
    redemptions: Settler
    feedback: FeedbackRecorder
    callbacks: Callbacks
    refusals: Refusals
    totals: Totals
    root: RootKey

    @property
    def jobs(self) -> Jobs:
        return {**self.accounts.jobs, **self.links.jobs, **self.redemptions.jobs}

    def note_drop(self, job: Job, error: JobDroppedError) -> None:
        self.refusals.note(job.data.kind, [*job.data.names(self.root), *error.names], str(error))

    def describe(self, job: Job) -> Mapping[str, str]:
        return self.accounts.mails.describe(job)

    def catch_up(self, task: Task) -> None:
        if task.report:
            self.feedback.record_queued(task.report, self.links.store.note_report)
        if task.claims:
            self.callbacks.confirm_queued(task.claims)
        self.totals.add_queued(task.tallies or [])
        self.totals.pay_queued(task.charges or [])


def warm_up(tasks: Tasks, sender: Sender) -> None:
    sender.warm_up(Channel.EMAIL, "")


@background(warm_up=[warm_up])
def handler(event: Item, *, jobs: JobStore, queues: Queues, bus: EventBus, clock: Clock) -> object:
    worker = Worker(lambda: built(Tasks), jobs, queues, bus, clock)
    processor = BatchProcessor(EventType.SQS, raise_on_entire_batch_failure=False)
    return process_partial_response(event, worker.work, processor)
