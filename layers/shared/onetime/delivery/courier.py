"""Sends a job's message, within the same budgets as a message that a request sends."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from onetime.abuse.budgets import Budgets
from onetime.abuse.captcha import Clearance
from onetime.core import telemetry
from onetime.core.clock import Clock
from onetime.core.errors import RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.delivery.dispatcher import Dispatcher, record_sent
from onetime.delivery.history import Handover, History, new_entry
from onetime.delivery.routes import Routes
from onetime.outbox.jobs import Job
from onetime.providers.port import Outcome, Receipt
from onetime.wording.message import Message


@dataclass(frozen=True)
class Courier:
    routes: Routes
    budgets: Budgets
    dispatcher: Dispatcher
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
        telemetry.bind(kind=kind, channel=message.channel, **to.log_fields(self.root))
        entry = new_entry(to.id(self.root), now)
        receipt = self._spend_or_refuse(job, message, now)
        if receipt is None:
            # Noted before sending, because a bounce can arrive before the provider's answer.
            self.history.note(entry, Handover.of(Receipt(Outcome.UNKNOWN), kind, now, about))
            if before_leaving:
                before_leaving()
            receipt = self.dispatcher.send(message)
        if receipt.outcome is not Outcome.REFUSED:
            record_sent(receipt)
        try:
            self.history.note(entry, Handover.of(receipt, kind, now, about))
        except UnavailableError as error:  # Failing here would send the message twice.
            telemetry.record_fault(error)
        return receipt

    def _spend_or_refuse(self, job: Job, message: Message, now: int) -> Receipt | None:
        """Spend from the budget, or say why the message may not go."""
        if now >= job.deadline:
            return Receipt(Outcome.REFUSED, reason="expired")
        try:
            self.routes.require_allowed(message.channel, message.to.country)
            self.budgets.spend(message.channel, message.to, job.spender, Clearance(job.standing))
        except UnavailableError:
            raise
        except RefusedError as error:
            return Receipt(Outcome.REFUSED, reason=error.reason)
        return None
