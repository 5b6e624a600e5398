"""A call that reads a code: slowly, digit by digit, and twice."""

from collections.abc import Mapping
from html import escape

from onetime.addresses.address import Address
from onetime.core.channels import Channel
from onetime.wording.message import Message

# People take a moment to bring the phone to their ear.
_SPEECH = '<speak><break time="1s"/>{intro} {digits}<break time="1s"/>{again} {digits}</speak>'
_DIGIT = (
    '<prosody rate="slow"><say-as interpret-as="digits">{}</say-as></prosody><break time="400ms"/>'
)


def call(to: Address, parts: Mapping[str, str], *, locale: str, code: str, about: str) -> Message:
    intro, again, spelt = parts["intro"], parts["again"], ", ".join(code)
    intro = f"{about}. {intro}" if about else intro
    digits = "".join(map(_DIGIT.format, code))
    return Message(
        Channel.VOICE,
        to,
        text=f"{intro} {spelt}. {again} {spelt}.",
        locale=locale,
        ssml=_SPEECH.format(intro=escape(intro), again=escape(again), digits=digits),
        voice=parts["voice"],
        code=code,
    )
