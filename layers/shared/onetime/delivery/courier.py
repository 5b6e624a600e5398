"""Sends a job's message, within the same budgets as a message that a request sends."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from onetime.abuse.budgets import Budgets
from onetime.abuse.captcha import Clearance
from onetime.core import telemetry
from onetime.core.clock import Clock
from onetime.core.errors import RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.core.telemetry import Metric
from onetime.delivery.history import Handover, History, new_entry
from onetime.delivery.jobs import Job, spender_of
from onetime.delivery.messages import Message, Outcome, Receipt, Recipient, Sender
from onetime.delivery.recipients import Recipients


@dataclass(frozen=True)
class Courier:
    recipients: Recipients
    budgets: Budgets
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
        about: Mapping[str, str],
        before_leaving: Callable[[], None] | None = None,
    ) -> Receipt:
        """Hand the message over. Our own limits refuse it just as a provider would."""
        to, now = message.to, self.clock.now()
        telemetry.bind(kind=kind, **to.log_fields(self.root))
        entry = new_entry(to.id(self.root), now)
        receipt = self._refusal(job, to, now)
        if receipt is None:
            # First, so that a bounce can be traced to this message even if it beats the answer.
            self.history.note(entry, Handover.of(Receipt(Outcome.UNKNOWN), kind, now, about))
            if before_leaving:
                before_leaving()
            receipt = self.sender.send(message)
        if receipt.outcome is not Outcome.REFUSED:
            record_sent(receipt)
        try:
            self.history.note(entry, Handover.of(receipt, kind, now, about))
        except UnavailableError as error:  # Failing here would send the message twice.
            telemetry.record_fault(error, error.reason)
        return receipt

    def _refusal(self, job: Job, to: Recipient, now: int) -> Receipt | None:
        """Spend from the budget, or say why the message may not go."""
        if now >= job.deadline:
            return Receipt(Outcome.REFUSED, reason="expired")
        try:
            self.recipients.require_allowed(to)
            spender = spender_of(job.kind, anonymous=job.anonymous)
            self.budgets.spend(to.channel, to.address, spender, Clearance(job.standing))
        except UnavailableError:
            raise
        except RefusedError as error:
            return Receipt(Outcome.REFUSED, reason=error.reason)
        return None


def record_sent(receipt: Receipt) -> None:
    telemetry.record(
        "challenge_sent",
        {Metric.SENT: 1},
        outcome=receipt.outcome,
        provider_id=receipt.provider_id,
        reason=receipt.reason,
    )
