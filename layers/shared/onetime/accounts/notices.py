"""Tells an owner what has happened to the account. A notice holds no secret."""

from collections.abc import Sequence

from onetime.accounts.work import ALREADY_SIGNED_UP, NoticeWork
from onetime.addresses.address import Address
from onetime.core import telemetry
from onetime.core.channels import Channel
from onetime.core.components import component
from onetime.core.keys import RootKey
from onetime.core.policy import LinkPolicy
from onetime.delivery.courier import Courier
from onetime.delivery.pace import Pace, Rate, TooSoonError, Turn
from onetime.outbox.jobs import (
    Job,
    JobDroppedError,
    SendAgainError,
    UndeliverableError,
    WaitForTurnError,
)
from onetime.providers.port import Outcome
from onetime.wording.composer import Composer


@component
class NoticeSender:
    pace: Pace
    composer: Composer
    courier: Courier
    policy: LinkPolicy
    root: RootKey

    def run(self, job: Job[NoticeWork]) -> None:
        work = job.data
        to = Address(work.channel.address_kind, work.address, work.country)
        self.send(job, to, work.topic, work.account_id, work.languages(job.locales), job.locales)

    def send(
        self,
        job: Job,
        to: Address,
        topic: str,
        account_id: str,
        locales: list[str],
        also_in: Sequence[str] = (),
    ) -> None:
        telemetry.bind(account=account_id, topic=topic)
        about = {"channel": Channel.default_for(to.kind), "account_id": account_id}
        if job.handed_over is not None:  # An SMS may have gone, so it is not sent again.
            raise UndeliverableError("unconfirmed", about)
        if to.is_phone and _is_landline(to):  # A call can make one a login, but brings no notice.
            raise UndeliverableError("landline", about)
        turn = Turn(to.id(self.root), topic, job.id, job.due_at, Rate.of_mails(self.policy))
        try:
            self.pace.take(turn)
        except TooSoonError as error:
            # A notice of a change waits its turn. A second answer to a sign-up adds nothing.
            if topic == ALREADY_SIGNED_UP:
                raise JobDroppedError("inbox_has_the_notice") from None
            raise WaitForTurnError(error.free_at, about) from None

        message = self.composer.notice(to, locales, topic, also_in=also_in)
        only_once: dict[str, int] | None = {} if to.is_phone else None
        try:
            receipt = self.courier.send(
                job, message, kind="notice", about=about, topic=topic, only_once=only_once
            ).receipt
        except WaitForTurnError:
            self.pace.refund(turn)
            raise
        if not to.is_phone and (receipt.retryable or receipt.outcome is Outcome.UNKNOWN):
            raise SendAgainError(str(receipt.reason), about)
        if receipt.outcome is Outcome.REFUSED:
            self.pace.refund(turn)
            raise UndeliverableError(str(receipt.reason), about)


def _is_landline(to: Address) -> bool:
    from onetime.addresses.phone_numbers import is_landline  # Most jobs need no number's rules.

    return is_landline(to.value)
