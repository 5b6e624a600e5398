"""A message that is ready for a provider."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from onetime.addresses.address import Address
from onetime.core.channels import Channel
from onetime.core.models import DEFAULT_BRAND


@dataclass(frozen=True)
class Message:
    channel: Channel
    to: Address
    text: str
    locale: str
    subject: str = ""
    html: str = ""
    sender: str = ""
    sender_name: str = ""
    logo: bytes = b""
    """For a mail: its From address and name, and the PNG that its HTML shows."""
    ssml: str = ""
    voice: str = ""
    """For a call: the text as speech markup, and the Amazon Polly voice of its language."""
    code: str = ""
    link: str = ""
    about: str = ""
    """The code, the link and the line that says what the code is for, for a gateway's template."""
    life: int | None = None
    """The seconds after which the message is no longer worth delivering."""
    kind: str = "code"
    brand: str = DEFAULT_BRAND
    locales: Sequence[str] = ()
    """The languages that the reader of a text to a phone wants, best first."""
    wordings: Callable[[], Iterable[list[str]]] = list
    """For a provider that cannot carry `text`: each language's wordings, from long to short."""
    public_url: str = ""
    """Where a provider can reach this stack to report on the message."""
    may_become_an_sms: bool = True
    """False if SMS to this number are blocked, or its owner has opted out of them."""
