"""Where this stack sends, and through which provider."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from onetime.core.channels import AddressKind, Channel
from onetime.core.errors import Refusal, RefusedError
from onetime.core.settings import Settings


@dataclass(frozen=True)
class Route:
    kind: str
    options: Mapping[str, object]


@dataclass(frozen=True)
class Routes:
    countries: tuple[str, ...]
    """Where a phone may be, whatever the channel."""
    by_channel: Mapping[Channel, Route]

    @classmethod
    def from_parameters(cls, stack: Settings) -> Self:
        sns = {"sender_id": stack.sms_sender_id, "origination": stack.sms_origination_number}
        own = Route("function", {"arn": stack.sms_function})
        by_channel = {Channel.SMS: own if stack.sms_function else Route("sns", sns)}
        if stack.email_sender:
            by_channel[Channel.EMAIL] = Route("ses", {})
        return cls(stack.sms_countries, by_channel)

    def require_allowed(self, channel: Channel, country: str = "") -> None:
        """Refuse as DESTINATION_NOT_ALLOWED unless this stack sends there."""
        if channel.address_kind is AddressKind.PHONE and country not in self.countries:
            detail = f"This service does not send SMS to {country}. Use another number."
        elif channel not in self.by_channel:
            detail = "This service does not send e-mail: its stack has no EmailSender."
        else:
            return
        raise RefusedError(Refusal.DESTINATION_NOT_ALLOWED, detail)
