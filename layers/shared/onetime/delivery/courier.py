"""Sends a job's message through `Sender.send`, and postpones the job if it has to wait."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from onetime.abuse.budgets import Spender
from onetime.abuse.captcha import CaptchaResult, CaptchaStatus
from onetime.abuse.send_limits import Ask
from onetime.addresses.address import Address
from onetime.core import telemetry
from onetime.core.channels import Channel
from onetime.core.clock import HOUR, MINUTE
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.delivery.counts import Count
from onetime.delivery.destinations import Controls
from onetime.delivery.history import SendAttempt, new_entry, noting
from onetime.delivery.sender import Dispatch, Plan, Sender
from onetime.delivery.shortages import Shortages
from onetime.outbox.jobs import Job, WaitForTurnError, handing_over, taking_back
from onetime.providers.port import THROTTLED, Outcome, Receipt
from onetime.storage.counters import Items
from onetime.storage.table import new_marker
from onetime.storage.writes import PRESENT, Delete, Key, Write
from onetime.wording.message import Message

_LOOK_AGAIN_AFTER = 15 * MINUTE  # A surge or a deploy may have made room by then.
_SHORTEST_SPREAD, _LONGEST_SPREAD = 5, 5 * MINUTE


@dataclass(frozen=True)
class Courier:
    sender: Sender
    shortages: Shortages

    def send(
        self,
        job: Job,
        message: Message,
        *,
        kind: str,
        about: Mapping[str, str],
        topic: str | None = None,
        only_once: dict[str, int] | None = None,
        after: str | None = None,
    ) -> Dispatch:
        """Send the message. A refusal by our own limits is returned like a provider's refusal.

        With `only_once`, those notes are stored as the job's `handed_over` before sending. The
        route starts after the provider named in `after`, which is tried last.

        Raises:
            WaitForTurnError: A budget is spent or a provider throttles, and the message can wait.
        """
        to, root = message.to, self.sender.root
        message = replace(message, kind=kind, public_url=job.public_url)
        telemetry.bind(kind=kind, channel=message.channel, **to.log_fields(root))
        ask = self._ask(job, message.channel, to)
        entry = new_entry(to.id(root), ask.at)
        outgoing = _OutgoingJob(self, job, message, about, topic, only_once, after, entry, ask)
        try:
            return self.sender.send(outgoing)
        except UnavailableError:
            raise
        except RefusedError as refusal:
            _wait_if_of_use(job, refusal, ask.at, about)
            refused = Dispatch(message, [(None, Receipt(Outcome.REFUSED, reason=refusal.reason))])
            outgoing.record(refused)
            return refused

    def wait_for_the_budget(self, job: Job, to: Address, about: Mapping[str, str]) -> None:
        """Raise the WaitForTurnError that `send` would, before the caller prepares a mail."""
        ask, limits = self._ask(job, Channel.EMAIL, to), self.sender.limits
        controls, items = self.sender.destinations.read(limits.keys(ask))
        ask = replace(ask, surge=controls.factor(ask.at))
        try:
            limits.spending(ask, items)
        except RefusedError as refusal:
            self.shortages.announce(ask, controls, items)
            _wait_if_of_use(job, refusal, ask.at, about)

    def _ask(self, job: Job, channel: Channel, to: Address) -> Ask:
        spender = Spender.PUBLIC if job.anonymous else Spender.BACKEND
        # The worker cannot ask for a captcha, so an unsolved one is treated like an outage.
        status = CaptchaStatus.OUTAGE if job.standing is CaptchaStatus.UNSOLVED else job.standing
        spender = Spender.OWNER if job.data.for_owner else spender
        now = self.sender.clock.now()
        is_backlog = job.created_at // HOUR < now // HOUR
        return Ask(channel, to, spender, now, CaptchaResult(status), is_backlog=is_backlog)


def _wait_if_of_use(job: Job, refusal: RefusedError, now: int, about: Mapping[str, str]) -> None:
    if refusal.wait and now + refusal.wait <= job.of_use_until:
        raise WaitForTurnError(now + min(refusal.wait, _LOOK_AGAIN_AFTER), about, refusal.reason)


@dataclass
class _OutgoingJob:
    courier: Courier
    job: Job
    message: Message
    about: Mapping[str, str]
    topic: str | None
    only_once: dict[str, int] | None
    after: str | None
    entry: Key
    """The key of this message's entry in the recipient's history."""
    ask: Ask
    keys: list[Key] = field(default_factory=list)
    is_awaited: bool = False
    is_for_a_test_recipient: bool = False

    def recognise(self, controls: Controls, items: Items) -> None:
        """Do nothing: the job already records who asked."""

    def plan(self) -> Plan:
        if self.ask.at >= self.job.deadline:
            raise RefusedError(Refusal.EXPIRED, "The job has waited too long.")
        # Noted before sending, because a bounce can arrive before the provider's answer.
        unanswered = Dispatch(self.message, [(None, Receipt(Outcome.UNKNOWN))])
        holding: list[Write] = [noting(self.entry, self._send_attempts(unanswered))]
        if self.only_once is not None:
            holding.append(handing_over(self.job, self.only_once))
        return Plan(self.message, holding, self.after)

    def turned_away(self, refusal: RefusedError, controls: Controls, items: Items) -> None:
        if refusal.wait:
            self.courier.shortages.announce(self.ask, controls, items)

    def releasing(self, refused: Dispatch | None) -> Sequence[Write]:
        unmarking = [] if self.only_once is None else [taking_back(self.job)]
        return [Delete(self.entry, when=[PRESENT]), *unmarking]

    def commit(self, dispatch: Dispatch) -> Dispatch:
        # The pause is random and grows with the job's age, so that a burst spreads itself out.
        spread = min(max(self.ask.at - self.job.created_at, _SHORTEST_SPREAD), _LONGEST_SPREAD)
        free_at = self.ask.at + 1 + secrets.randbelow(spread)
        if dispatch.throttling and free_at <= self.job.of_use_until:
            raise WaitForTurnError(free_at, self.about, THROTTLED)
        self.record(dispatch)
        return dispatch

    def record(self, dispatch: Dispatch) -> None:
        send_attempts = self._send_attempts(dispatch)
        counts = (Count.of(sent, new_marker()).recording(self.ask.at) for sent in send_attempts)
        writes = [noting(self.entry, send_attempts), *counts]
        sender = self.courier.sender
        tracking = dispatch.tracking(self.message.to.id(sender.root), send_attempts)
        try:
            if not (tracking and sender.table.transact_unless_contended(*writes, *tracking)):
                sender.table.transact(*writes)
        except UnavailableError as error:  # Failing here would send the message twice.
            telemetry.record_fault(error)

    def _send_attempts(self, dispatch: Dispatch) -> list[SendAttempt]:
        return dispatch.send_attempts(self.message.kind, self.ask.at, self.about, self.topic)
