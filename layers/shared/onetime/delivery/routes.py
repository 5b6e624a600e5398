"""Which providers carry each channel to each country, in the order in which they are tried."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from onetime.core.channels import AddressKind, Channel
from onetime.core.components import component
from onetime.core.policy import Policy
from onetime.core.settings import Settings

DEFAULT = "default"


@dataclass(frozen=True)
class Route:
    """One provider, as the policy or the stack's parameters describe it."""

    name: str
    kind: str
    options: Mapping[str, Any]


@component
class Routes:
    countries: tuple[str, ...]
    """Where a phone may be, whatever the channel."""
    by_channel: Mapping[Channel, Mapping[str, Sequence[Route]]]

    @classmethod
    def of(cls, policy: Policy, stack: Settings) -> Self:
        """The parameters give SMS and mail a default route, unless the policy has one."""
        by_channel: dict[Channel, dict[str, list[Route]]] = {channel: {} for channel in Channel}
        sns = {"sender_id": stack.sms_sender_id, "origination": stack.sms_origination_number}
        own = Route("function", "function", {"arn": stack.sms_function})
        by_channel[Channel.SMS][DEFAULT] = [own if stack.sms_function else Route("sns", "sns", sns)]
        if stack.email_sender:
            by_channel[Channel.EMAIL][DEFAULT] = [Route("ses", "ses", {})]
        for channel in Channel:
            for country, names in policy.routes.get(channel, {}).items():
                by_channel[channel][country] = [route_named(name, policy) for name in names]
        return cls(stack.sms_countries, by_channel)

    def to(self, channel: Channel, country: str) -> Sequence[Route]:
        """There is none to a country that is not listed, whatever the policy says."""
        if channel.address_kind is AddressKind.PHONE and country not in self.countries:
            return []
        routes = self.by_channel[channel]
        return routes.get(country, routes.get(DEFAULT, []))


def route_named(name: str, policy: Policy) -> Route:
    options = dict(policy.providers[name])
    return Route(name, options.pop("kind"), options)
