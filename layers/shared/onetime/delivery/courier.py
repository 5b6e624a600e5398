"""Sends a job's message, within the same limits as a message that a request sends."""

from collections.abc import Callable
from dataclasses import dataclass

from onetime.abuse.captcha import Clearance
from onetime.abuse.message_guard import MessageGuard
from onetime.core import telemetry
from onetime.core.clock import Clock
from onetime.core.errors import RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.core.telemetry import Metric
from onetime.delivery.history import Handover, History
from onetime.delivery.jobs import Job
from onetime.delivery.messages import Message, Outcome, Receipt, Sender
from onetime.delivery.recipients import Recipients


@dataclass(frozen=True)
class Courier:
    recipients: Recipients
    guard: MessageGuard
    sender: Sender
    history: History
    root: RootKey
    clock: Clock

    def send(
        self,
        job: Job,
        message: Message,
        *,
        kind: str,
        before_leaving: Callable[[], None] | None = None,
    ) -> Receipt:
        """Hand the message over. Our own limits refuse it just as a provider would."""
        to = message.to
        telemetry.bind(kind=kind, **to.log_fields(self.root))
        try:
            self.recipients.require_allowed(to)
            clearance = Clearance(job.standing)
            self.guard.count_message(to.channel, to.address, clearance, anonymous=job.anonymous)
        except UnavailableError:
            raise
        except RefusedError as error:
            receipt = Receipt(Outcome.REFUSED, reason=error.reason)
        else:
            if before_leaving:
                before_leaving()
            receipt = self.sender.send(message)
        if receipt.outcome is not Outcome.REFUSED:
            record_sent(receipt)
        self.history.note(to.id(self.root), Handover.of(receipt, kind, self.clock.now()))
        return receipt


def record_sent(receipt: Receipt) -> None:
    telemetry.record(
        "challenge_sent",
        {Metric.SENT: 1},
        outcome=receipt.outcome,
        provider_id=receipt.provider_id,
        reason=receipt.reason,
    )
