"""A message that is ready for a provider."""

from dataclasses import dataclass

from onetime.addresses.address import Address
from onetime.core.channels import Channel


@dataclass(frozen=True)
class Message:
    channel: Channel
    to: Address
    text: str
    locale: str
    subject: str = ""
    html: str = ""
    ssml: str = ""
    voice: str = ""
    """For a call: the text as speech markup, and the Amazon Polly voice of its language."""
    code: str = ""
    """The code by itself, for a gateway that fills in a template of its own."""
    about: str = ""
    """The line that says what the code is for, also for a gateway's own template."""
    life: int | None = None
    """The seconds after which the message is no longer worth delivering."""
