"""Lays a message's texts out as a mail, or as a call that reads a code slowly and twice."""

import re
from collections.abc import Mapping
from html import escape

from onetime.addresses.address import Address
from onetime.core.channels import Channel
from onetime.wording.brands import Brand
from onetime.wording.message import Message

LOGO_ID = "logo"
"""A logo travels inside its mail. Gmail drops a data: URL, and Outlook blocks a remote image."""
_SECTION_OR_SLOT = re.compile(r"\{\{([#^])(\w+)\}\}(.*?)\{\{/\2\}\}|\{\{(\w+)\}\}", re.DOTALL)

# People take a moment to bring the phone to their ear.
_SPEECH = '<speak><break time="1s"/>{intro} {digits}<break time="1s"/>{again} {digits}</speak>'
_DIGIT = (
    '<prosody rate="slow"><say-as interpret-as="digits">{}</say-as></prosody><break time="400ms"/>'
)


def fill(layout: str, slots: Mapping[str, str]) -> str:
    """Put escaped texts into a layout, in one pass, so that no text is taken for a slot.

    `{{#slot}}…{{/slot}}` stays only if that slot has a text, and `{{^slot}}…{{/slot}}` if not.
    """

    def filled(found: re.Match[str]) -> str:
        sign, section, inner, slot = found.groups()
        if slot:
            return escape(slots.get(slot, "")).replace("\n", "<br>")
        return fill(inner, slots) if bool(slots.get(section)) == (sign == "#") else ""

    return _SECTION_OR_SLOT.sub(filled, layout)


def mail(
    to: Address, parts: Mapping[str, str], brand: Brand, locale: str, code: str = "", link: str = ""
) -> Message:
    subject = " ".join(parts["subject"].split())  # A line break would start another header.
    logo = f"cid:{LOGO_ID}" if brand.logo else ""
    slots = {**parts, **brand.look(locale), "subject": subject, "logo": logo}
    return Message(
        Channel.EMAIL,
        to,
        text="\n\n".join(filter(None, [parts["intro"], code, link, parts["outro"]])),
        locale=locale,
        code=code,
        link=link,
        subject=subject,
        html=fill(brand.mail_layout, {**slots, "code": code, "link": link}),
        brand=brand.id,
        sender=brand.settings.sender,
        sender_name=slots["name"],
        logo=brand.logo.png if brand.logo and "{{logo}}" in brand.mail_layout else b"",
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
