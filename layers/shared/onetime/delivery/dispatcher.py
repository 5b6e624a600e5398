"""Hands a message to the providers of its route, in turn, until one may have sent it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from onetime.core import telemetry
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import UnavailableError
from onetime.core.telemetry import Metric
from onetime.delivery.history import Handover
from onetime.delivery.routes import Route, Routes
from onetime.providers.port import OPTED_OUT, Context, Outcome, Receipt, Sender, provider_of_kind
from onetime.wording.message import Message

LATEST_START = 8
"""Seconds into a request after which no provider is tried. The last one's answer and the write
that records it then still fit in the function's timeout."""

_OUT_OF_TIME = Receipt(Outcome.REFUSED, reason="out_of_time", retryable=True)


class Dispatch(NamedTuple):
    message: Message
    attempts: Sequence[tuple[str | None, Receipt]]
    """Each provider's name and answer. There is no name if a limit of our own refused."""

    @property
    def provider(self) -> str | None:
        return self.attempts[-1][0]

    @property
    def receipt(self) -> Receipt:
        """The last answer. A refusal is worth a retry if any provider was only busy."""
        last = self.attempts[-1][1]
        busy = any(receipt.retryable for _, receipt in self.attempts) and _hands_over(last)
        return replace(last, retryable=busy)

    def handovers(
        self, kind: str, at: int, about: Mapping[str, str] | None = None, topic: str | None = None
    ) -> list[Handover]:
        return [
            Handover(
                at=at,
                kind=kind,
                outcome=receipt.outcome,
                channel=self.message.channel,
                country=self.message.to.country or None,
                provider=provider,
                provider_id=receipt.provider_id,
                will_report=receipt.will_report or None,
                reason=receipt.reason,
                about=dict(about) if about else None,
                topic=topic,
            )
            for provider, receipt in self.attempts
        ]


@component
class Dispatcher:
    routes: Routes
    context_for: Callable[[str], Context]
    """Takes a provider's name."""
    clock: Clock

    def send(
        self, message: Message, *, started_at: int, after: str | None, only: str | None
    ) -> Dispatch:
        """`started_at` is when the request began.

        The provider named in `after` is tried last. If `only` is on the route, no other is tried.
        """
        routes = list(self.routes.to(message.channel, message.to.country))
        routes = [route for route in routes if route.name == only] or routes
        names = [route.name for route in routes]
        first = names.index(after) + 1 if after in names else 0
        attempts: list[tuple[str | None, Receipt]] = []
        for route in routes[first:] + routes[:first]:
            if attempts:
                telemetry.record(
                    "failed_over", provider=attempts[-1][0], reason=attempts[-1][1].reason
                )
            receipt = self._attempt(route, message, started_at + LATEST_START)
            attempts.append((route.name, receipt))
            if not _hands_over(receipt) or receipt is _OUT_OF_TIME:
                break
        return Dispatch(message, attempts)

    def warm_up(self, channel: Channel, country: str) -> None:
        """Get the usual provider ready. The others are built only when they are needed."""
        for route in self.routes.to(channel, country)[:1]:
            self._connect(route)

    def _attempt(self, route: Route, message: Message, latest_start: int) -> Receipt:
        try:
            sender = self._connect(route) if self.clock.now() <= latest_start else None
        except UnavailableError as error:
            telemetry.record_fault(error)
            return Receipt(Outcome.REFUSED, reason="no_credentials", retryable=True)
        # Reading its credentials takes time too.
        return sender.send(message) if sender and self.clock.now() <= latest_start else _OUT_OF_TIME

    def _connect(self, route: Route) -> Sender:
        provider = provider_of_kind(route.kind)
        options = provider.Options.model_validate(route.options)
        return provider.Sender(options, self.context_for(route.name))


def _hands_over(receipt: Receipt) -> bool:
    """After a lost answer the message may have gone, and an opt-out holds for every provider."""
    return receipt.outcome is Outcome.REFUSED and receipt.reason != OPTED_OUT


def record_sent(dispatch: Dispatch) -> None:
    telemetry.record(
        "challenge_sent",
        {Metric.SENT: 1},
        outcome=dispatch.receipt.outcome,
        provider=dispatch.provider,
        provider_id=dispatch.receipt.provider_id,
        reason=dispatch.receipt.reason,
    )
