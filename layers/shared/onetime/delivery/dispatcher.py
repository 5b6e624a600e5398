"""Hands each message to the provider that its route names."""

from dataclasses import dataclass, field

from onetime.core import telemetry
from onetime.core.channels import Channel
from onetime.core.settings import Settings
from onetime.core.telemetry import Metric
from onetime.delivery.routes import Routes
from onetime.providers.port import Receipt, Sender, provider_of_kind
from onetime.wording.message import Message


@dataclass(frozen=True)
class Dispatcher:
    routes: Routes
    stack: Settings
    _senders: dict[Channel, Sender] = field(default_factory=dict, init=False)

    def send(self, message: Message) -> Receipt:
        return self.connect(message.channel).send(message)

    def connect(self, channel: Channel) -> Sender:
        """Build a channel's sender when first asked, so an SMS never pays for the SES client."""
        if channel not in self._senders:
            route = self.routes.by_channel[channel]
            provider = provider_of_kind(route.kind)
            options = provider.Options.model_validate(route.options)
            self._senders[channel] = provider.Sender(options, self.stack)
        return self._senders[channel]


def record_sent(receipt: Receipt) -> None:
    telemetry.record(
        "challenge_sent",
        {Metric.SENT: 1},
        outcome=receipt.outcome,
        provider_id=receipt.provider_id,
        reason=receipt.reason,
    )
