"""A message that is ready for a provider."""

from dataclasses import dataclass

from onetime.addresses.address import Address
from onetime.core.channels import Channel


@dataclass(frozen=True, repr=False)
class Message:
    channel: Channel
    to: Address
    text: str
    subject: str = ""
    html: str = ""
