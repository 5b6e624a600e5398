"""Tells an owner what has happened to the account. A notice holds no secret."""

from dataclasses import dataclass
from functools import partial

from onetime.core import telemetry
from onetime.core.keys import RootKey
from onetime.core.models import Channel
from onetime.core.policy import LinkPolicy
from onetime.delivery.composer import Composer
from onetime.delivery.courier import Courier
from onetime.delivery.jobs import (
    Job,
    JobDroppedError,
    JobStore,
    SendAgainError,
    UndeliverableError,
    WaitForTurnError,
)
from onetime.delivery.messages import Outcome, Recipient
from onetime.delivery.pace import Pace, Rate, TooSoonError, Turn

ALREADY_SIGNED_UP = "already_signed_up"


@dataclass(frozen=True)
class NoticeSender:
    jobs: JobStore
    pace: Pace
    composer: Composer
    courier: Courier
    policy: LinkPolicy
    root: RootKey

    def run(self, job: Job) -> None:
        channel: Channel = "sms" if job.data["channel"] == "sms" else "email"
        to = Recipient(channel, job.data["address"], job.data["country"])
        self.send(job, to, job.data["topic"], job.data["account_id"], job.locales)

    def send(
        self, job: Job, to: Recipient, topic: str, account_id: str, locales: list[str]
    ) -> None:
        telemetry.bind(account=account_id, topic=topic)
        about = {"channel": to.channel, "account_id": account_id}
        if job.handed_over is not None:  # An SMS may have gone, so it is not sent again.
            raise UndeliverableError("unconfirmed", about)
        turn = Turn(to.id(self.root), topic, job.id, job.due_at, Rate.of_mails(self.policy))
        try:
            self.pace.take(turn)
        except TooSoonError as error:
            # Each change is news. Another answer to anyone's sign-up would only repeat the last.
            if topic == ALREADY_SIGNED_UP:
                raise JobDroppedError("inbox_has_the_notice") from None
            raise WaitForTurnError(error.free_at, about) from None

        # Whoever made the change may have changed the language too, and may be a thief.
        earlier = (
            job.data["earlier_locales"].split(",") if "earlier_locales" in job.data else locales
        )
        choose = self.composer.texts.choose
        message = self.composer.notice(to, choose(earlier), topic, also_in=choose(locales))
        mark = partial(self.jobs.mark_handed_over, job, {}) if to.channel == "sms" else None
        receipt = self.courier.send(job, message, kind="notice", about=about, before_leaving=mark)
        if to.channel == "email" and (receipt.passing or receipt.outcome is Outcome.UNKNOWN):
            raise SendAgainError(str(receipt.reason), about)
        if receipt.outcome is Outcome.REFUSED:
            self.jobs.unmark_handed_over(job)
            self.pace.refund(turn)
            raise UndeliverableError(str(receipt.reason), about)
