"""Sends every message, whether a request's code or a job's, with failover between providers.

A send reads, reserves, delivers and commits. That is four table calls and one to a provider.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeVar

from onetime.abuse.budgets import record_use
from onetime.abuse.send_limits import SHORT_WAIT, Ask, Asking, SendLimits, Spending
from onetime.core import telemetry
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.errors import RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.core.telemetry import Metric
from onetime.delivery.destinations import Connections, Controls, Destinations, Route
from onetime.delivery.history import (
    SendAttempt,
    Tracked,
    noting_opt_out,
    opt_out_key,
    providers_of_opt_outs,
)
from onetime.providers.port import OPTED_OUT, SPEND_LIMIT, Outcome, Receipt
from onetime.storage.counters import TRIES_ON_SHARED_ITEMS, Charge, Items, charge, charging
from onetime.storage.table import ConditionFailedError, Table, until_settled
from onetime.storage.writes import Key, Put, Write
from onetime.wording.message import Message

LATEST_START = 8
"""Seconds into a request after which no further provider is tried. This leaves time, before the
function's timeout, for the last provider's answer and the write that records it."""

_OUT_OF_TIME = Receipt(Outcome.REFUSED, reason="out_of_time", retryable=True)
_NOTHING_SENT = Receipt(Outcome.ACCEPTED, reason="test_recipient")

ResultT = TypeVar("ResultT", covariant=True)


class Dispatch(NamedTuple):
    message: Message
    attempts: Sequence[tuple[Route | None, Receipt]]
    """Each provider's last answer. There is no provider if a limit of our own refused."""

    @property
    def provider(self) -> str | None:
        route = self.attempts[-1][0]
        return route.name if route else None

    @property
    def receipt(self) -> Receipt:
        """The last answer. A refusal is worth a retry if any provider was only busy."""
        last = self.attempts[-1][1]
        busy = any(receipt.retryable for _, receipt in self.attempts) and _may_fail_over(last)
        return replace(last, retryable=busy)

    @property
    def throttling(self) -> list[Route]:
        """The providers that may still take the message, once they are under their rate again."""
        throttled = [route for route, receipt in self.attempts if route and receipt.is_throttled]
        return throttled if self.receipt.retryable else []

    def tracking(self, recipient_id: str, attempts: Sequence[SendAttempt]) -> list[Put]:
        """Make the write by which a report that has only the message's id finds its recipient."""
        route, receipt = self.attempts[-1]
        if not (route and receipt.reports_by_id and receipt.provider_id):
            return []
        return [
            Tracked(to=recipient_id, provider_kind=route.kind, attempt=attempts[-1]).recording()
        ]

    def send_attempts(
        self, kind: str, at: int, about: Mapping[str, str] | None = None, topic: str | None = None
    ) -> list[SendAttempt]:
        return [
            SendAttempt(
                at=at,
                kind=kind,
                outcome=receipt.outcome,
                channel=self.message.channel,
                country=self.message.to.country or None,
                provider=route.name if route else None,
                provider_id=receipt.provider_id,
                will_report=receipt.will_report or None,
                reason=receipt.reason,
                about=dict(about) if about else None,
                topic=topic,
            )
            for route, receipt in self.attempts
        ]


class Plan(NamedTuple):
    """A message that has passed its own rules. The shared limits may still refuse it."""

    message: Message
    holding: Sequence[Write]
    """The writes that claim the send, so it happens once. Their transaction charges the limits."""
    after: str | None = None
    """The provider to try last."""


class Outgoing(Protocol[ResultT]):
    """The parts of a send that differ between a request's code and a job's message."""

    ask: Ask
    keys: list[Key]
    """The further items that this kind of message needs to read."""
    is_awaited: bool
    """True if a caller waits for the answer. A job tries a throttled provider later instead."""
    is_for_a_test_recipient: bool
    """If true, nothing is sent and no budget or allowance is charged."""

    def recognise(self, controls: Controls, items: Items) -> None:
        """Update `ask` with who is asking, from the items read. Raise if the request is a retry."""

    def plan(self) -> Plan:
        """Return the message and the writes that claim it, or raise RefusedError."""

    def turned_away(self, refusal: RefusedError, controls: Controls, items: Items) -> None:
        """Record that a rule of our own has refused the message."""

    def releasing(self, refused: Dispatch | None) -> Sequence[Write]:
        """Make the writes that undo `holding`. They fail if it is undone, so no refund repeats."""

    def commit(self, dispatch: Dispatch) -> ResultT:
        """Record the outcome and return the result. This may raise if the providers refused."""


class _Reserved(NamedTuple):
    plan: Plan
    spending: Spending
    controls: Controls
    items: Items


@dataclass(frozen=True)
class Sender:
    destinations: Destinations
    limits: SendLimits
    connections: Connections
    table: Table
    root: RootKey
    clock: Clock

    def send(self, outgoing: Outgoing[ResultT]) -> ResultT:
        """Reserve, deliver and commit. Raises RefusedError if our own rules refuse the message."""
        # If another send gets in between the read and a write, everything is judged afresh.
        plan, spending, controls, items = until_settled(lambda: self._reserve(outgoing))
        if outgoing.is_for_a_test_recipient:
            return outgoing.commit(Dispatch(plan.message, [(None, _NOTHING_SENT)]))

        dispatch = self._deliver(outgoing, plan, controls, items)
        if dispatch.receipt.outcome is Outcome.REFUSED:
            self._refund(outgoing, dispatch, spending.on_quiet_items, spending.in_the_budget, items)
            return outgoing.commit(dispatch)
        try:
            return outgoing.commit(dispatch)
        finally:
            _record_sent(dispatch)

    def _reserve(self, outgoing: Outgoing[object]) -> _Reserved:
        ask = outgoing.ask
        opt_outs = [opt_out_key(ask.to.id(self.root))] if ask.to and ask.to.is_phone else []
        controls, items = self.destinations.read(
            [*outgoing.keys, *self.limits.keys(ask), *opt_outs]
        )
        outgoing.ask = replace(ask, surge=controls.factor(ask.at))
        outgoing.recognise(controls, items)
        try:
            plan, asking, spending = self._judge(outgoing, controls, items)
        except RefusedError as refusal:
            outgoing.turned_away(refusal, controls, items)
            raise

        # The inbox's place is refunded along with the other quiet items' charges.
        spending = spending._replace(on_quiet_items=asking.in_the_inbox + spending.on_quiet_items)
        charges = [*asking.at_the_source, *spending.in_the_block, *spending.on_quiet_items]
        may_be_held = False
        try:
            self.table.transact(*plan.holding, *charging(charges), tries=TRIES_ON_SHARED_ITEMS)
            may_be_held = True
            # Every send writes the budget's item, so transactions on it would cancel one another.
            items |= charge(self.table, spending.in_the_budget, items)
        except (ConditionFailedError, UnavailableError) as error:
            if may_be_held or isinstance(error, UnavailableError):
                self._refund(outgoing, None, charges, [], items)
            raise
        if spending.in_the_budget:
            record_use(ask.channel.budget, self.limits.periods(outgoing.ask), items)
        return _Reserved(plan, spending, controls, items)

    def _judge(
        self, outgoing: Outgoing[object], controls: Controls, items: Items
    ) -> tuple[Plan, Asking, Spending]:
        ask = outgoing.ask
        if outgoing.is_for_a_test_recipient:
            return outgoing.plan(), self.limits.asking(ask, items), Spending([], [], [])
        self.destinations.require_allowed(ask.channel, ask.to, controls)
        asking = self.limits.asking(ask, items)
        try:
            plan = outgoing.plan()
        except RefusedError as too_soon:
            raise self._with_the_true_wait(too_soon, ask, items) from None
        return plan, asking, self.limits.spending(ask, items)

    def _with_the_true_wait(self, too_soon: RefusedError, ask: Ask, items: Items) -> RefusedError:
        """Return a shared limit's refusal instead, if that limit is sure to stay full longer."""
        try:
            self.limits.spending(ask, items)
        except RefusedError as full:
            if too_soon.wait and full.wait > max(too_soon.wait, SHORT_WAIT):
                full.fields["code_is_live"] = too_soon.fields.get("code_is_live")
                return full
        return too_soon

    def _refund(
        self,
        outgoing: Outgoing[object],
        refused: Dispatch | None,
        on_quiet_items: Sequence[Charge],
        in_the_budget: Sequence[Charge],
        items: Items,
    ) -> None:
        """Refund an unsent message. Otherwise an outage would empty the allowances and budgets."""
        try:
            charge(self.table, map(Charge.refund, in_the_budget), items)
        except UnavailableError as error:  # Go on: releasing the recipient's slot matters more.
            telemetry.record_fault(error)
        with suppress(ConditionFailedError):  # Nothing was held.
            writes = [*outgoing.releasing(refused), *charging(map(Charge.refund, on_quiet_items))]
            if refused and refused.receipt.reason == OPTED_OUT and refused.message.to.is_phone:
                to = refused.message.to.id(self.root)
                writes.append(noting_opt_out(to, str(refused.provider), self.clock.now()))
            self.table.transact(*writes, tries=TRIES_ON_SHARED_ITEMS)

    def _deliver(
        self, outgoing: Outgoing[object], plan: Plan, controls: Controls, items: Items
    ) -> Dispatch:
        """Hand the message to the providers of its route, in turn, until one may have sent it."""
        to, now = plan.message.to, self.clock.now()
        opted_out_of = providers_of_opt_outs(items.get(opt_out_key(to.id(self.root)), {}), now)
        no_sms = opted_out_of or controls.covering(Channel.SMS, to, now)
        message = replace(plan.message, may_become_an_sms=not no_sms)
        routes, latest_start = self._routes_for(plan, opted_out_of), outgoing.ask.at + LATEST_START
        dispatch = self._try_each(routes, Dispatch(message, []), latest_start)
        while outgoing.is_awaited and dispatch.throttling and self.clock.now() < latest_start:
            self.clock.wait_until(self.clock.now() + 1)
            dispatch = self._try_each(dispatch.throttling, dispatch, latest_start)
        _record_refusals(dispatch, first=routes[0])
        return dispatch

    def _routes_for(self, plan: Plan, opted_out_of: set[str]) -> list[Route]:
        channel, about = plan.message.channel, plan.message.about
        routes = self.destinations.routes.to(channel, plan.message.to.country)
        routes = [route for route in routes if route.can_show_about(channel) or not about]
        routes = [route for route in routes if route.name in opted_out_of] or routes
        names = [route.name for route in routes]
        first = names.index(plan.after) + 1 if plan.after in names else 0
        return routes[first:] + routes[:first]

    def _try_each(self, routes: Sequence[Route], so_far: Dispatch, latest_start: int) -> Dispatch:
        attempts = so_far.attempts
        for route in routes:
            receipt = self._attempt(route, so_far.message, latest_start)
            attempts = [*(other for other in attempts if other[0] is not route), (route, receipt)]
            if not _may_fail_over(receipt) or receipt is _OUT_OF_TIME:
                break
        return Dispatch(so_far.message, attempts)

    def warm_up(self, channel: Channel, country: str) -> None:
        """Get the usual provider ready. The others are built only when they are needed."""
        for route in self.destinations.routes.to(channel, country)[:1]:
            self.connections.to(route)

    def _attempt(self, route: Route, message: Message, latest_start: int) -> Receipt:
        try:
            sender = self.connections.to(route) if self.clock.now() <= latest_start else None
        except UnavailableError as error:
            telemetry.record_fault(error)
            return Receipt(Outcome.REFUSED, reason="no_credentials", retryable=True)
        # Check the time again, since reading the provider's credentials may have been slow.
        return sender.send(message) if sender and self.clock.now() <= latest_start else _OUT_OF_TIME


def _may_fail_over(receipt: Receipt) -> bool:
    """Fail over only if the message certainly did not go, and the recipient has not opted out."""
    return receipt.outcome is Outcome.REFUSED and receipt.reason != OPTED_OUT


def _record_refusals(dispatch: Dispatch, *, first: Route) -> None:
    """Count the refusals that failing over would hide from the team."""
    if any(receipt.reason == SPEND_LIMIT for _, receipt in dispatch.attempts):
        telemetry.record("spend_limit_reached", {Metric.SPEND_LIMIT_DROPS: 1})
    if dispatch.provider != first.name and dispatch.receipt.outcome is not Outcome.REFUSED:
        (reason,) = (receipt.reason for route, receipt in dispatch.attempts if route is first)
        telemetry.record("failed_over", {Metric.FAILED_OVER: 1}, provider=first.name, reason=reason)


def _record_sent(dispatch: Dispatch) -> None:
    telemetry.record(
        "challenge_sent",
        {Metric.SENT: 1},
        outcome=dispatch.receipt.outcome,
        provider=dispatch.provider,
        provider_id=dispatch.receipt.provider_id,
        reason=dispatch.receipt.reason,
    )
