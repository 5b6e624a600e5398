"""Sends a job's message, within the same budgets as a message that a request sends."""

from collections.abc import Callable, Mapping

from onetime.abuse.budgets import Budgets, Spending
from onetime.abuse.captcha import Clearance
from onetime.core import telemetry
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.delivery.counts import Count
from onetime.delivery.destinations import Destinations
from onetime.delivery.dispatcher import Dispatch, Dispatcher, record_sent
from onetime.delivery.history import History, new_entry
from onetime.delivery.opt_outs import opt_out_key, provider_of_opt_out
from onetime.outbox.jobs import Job
from onetime.providers.port import Outcome, Receipt
from onetime.storage.table import Table, new_marker
from onetime.wording.message import Message


@component
class Courier:
    destinations: Destinations
    budgets: Budgets
    dispatcher: Dispatcher
    history: History
    table: Table
    root: RootKey
    clock: Clock

    def send(
        self,
        job: Job,
        message: Message,
        *,
        kind: str,
        about: Mapping[str, str],
        topic: str | None = None,
        before_leaving: Callable[[], None] | None = None,
        after: str | None = None,
    ) -> Dispatch:
        """Hand the message over. Our own limits refuse it just as a provider would.

        The provider named in `after` is tried last.
        """
        to, now = message.to, self.clock.now()
        telemetry.bind(kind=kind, channel=message.channel, **to.log_fields(self.root))
        entry = new_entry(to.id(self.root), now)
        opt_out = self.table.get(opt_out_key(to.id(self.root))) if to.is_phone else {}
        only = provider_of_opt_out(opt_out, now)
        spending = self._spend_or_refuse(job, message, now)
        if isinstance(spending, Receipt):
            dispatch = Dispatch(message, [(None, spending)])
        else:
            # Noted before sending, because a bounce can arrive before the provider's answer.
            unanswered = Dispatch(message, [(None, Receipt(Outcome.UNKNOWN))])
            self.history.note(entry, unanswered.handovers(kind, now, about, topic))
            if before_leaving:
                before_leaving()
            dispatch = self.dispatcher.send(message, started_at=now, after=after, only=only)
            if dispatch.receipt.outcome is Outcome.REFUSED:
                self.budgets.refund(spending)
        if dispatch.receipt.outcome is not Outcome.REFUSED:
            record_sent(dispatch)
        handovers = dispatch.handovers(kind, now, about, topic)
        counts = (Count.of(handover, new_marker()).recording(now) for handover in handovers)
        try:
            self.history.note(entry, handovers, *counts)
        except UnavailableError as error:  # Failing here would send the message twice.
            telemetry.record_fault(error)
        return dispatch

    def _spend_or_refuse(self, job: Job, message: Message, now: int) -> Spending | Receipt:
        """Spend from the budget, or say why the message may not go."""
        if now >= job.deadline:
            return Receipt(Outcome.REFUSED, reason="expired")
        try:
            self.destinations.require_allowed(message.channel, message.to)
            return self.budgets.spend(
                message.channel, message.to, job.spender, Clearance(job.standing)
            )
        except UnavailableError:
            raise
        except RefusedError as error:
            wait = error.fields.get("retry_after")
            free_at = now + wait if isinstance(wait, int) else None
            return Receipt(Outcome.REFUSED, reason=error.reason, free_at=free_at)
