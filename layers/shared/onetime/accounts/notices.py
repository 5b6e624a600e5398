"""Tells an owner what has happened to the account. A notice holds no secret."""

from dataclasses import dataclass
from functools import partial

from onetime.core import telemetry
from onetime.core.documents import until_settled
from onetime.core.keys import RootKey
from onetime.core.models import Channel
from onetime.core.table import Table
from onetime.delivery.composer import Composer
from onetime.delivery.courier import Courier
from onetime.delivery.jobs import (
    Job,
    JobDroppedError,
    JobStore,
    RetryLaterError,
    UndeliverableError,
)
from onetime.delivery.messages import Outcome, Recipient
from onetime.delivery.pace import Pace, TooSoonError


@dataclass(frozen=True)
class NoticeSender:
    table: Table
    jobs: JobStore
    pace: Pace
    composer: Composer
    courier: Courier
    root: RootKey

    def run(self, job: Job) -> None:
        channel: Channel = "sms" if job.data["channel"] == "sms" else "email"
        to = Recipient(channel, job.data["address"], job.data["country"])
        self.send(job, to, job.data["topic"], job.data["account_id"])

    def send(self, job: Job, to: Recipient, topic: str, account_id: str) -> None:
        telemetry.bind(account=account_id, topic=topic)
        if job.handed_over is not None:
            raise JobDroppedError("sms_not_repeated")
        try:
            until_settled(
                lambda: self.table.transact(self.pace.taking(to.id(self.root), topic, job))
            )
        except TooSoonError:
            raise JobDroppedError("mail_pace") from None

        message = self.composer.notice(to, self.composer.texts.choose(job.locales), topic)
        mark = partial(self.jobs.mark_handed_over, job, {}) if to.channel == "sms" else None
        receipt = self.courier.send(job, message, kind="notice", before_leaving=mark)
        if to.channel == "email" and (receipt.passing or receipt.outcome is Outcome.UNKNOWN):
            raise RetryLaterError(receipt.reason)
        if receipt.outcome is Outcome.REFUSED:
            raise UndeliverableError(str(receipt.reason), channel=to.channel, account_id=account_id)
