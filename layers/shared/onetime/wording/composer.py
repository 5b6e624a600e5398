"""Builds messages from a brand's texts, and makes each SMS fit its length limit."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from onetime.addresses.address import Address
from onetime.core.channels import Channel, Wording
from onetime.core.clock import HOUR, MINUTE
from onetime.core.errors import ConfigurationError
from onetime.wording import layouts
from onetime.wording.brands import Brand
from onetime.wording.message import Message

# 3GPP TS 23.038: the default alphabet, and the characters that take an escape as well.
_GSM = frozenset(
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
)
_GSM_ESCAPED = frozenset("\f^{}\\[~]|€")
_SMS_RETRIEVER_BYTES = 140

Url = Callable[[str], str]
"""Gives a link's address, for the language that its mail turns out to be in."""


@dataclass(frozen=True)
class Composer:
    """Each method takes the languages that the reader wants, best first."""

    brand: Brand

    def code(
        self,
        channel: Channel,
        to: Address,
        locales: Sequence[str],
        code: str,
        *,
        life: int,
        about: str = "",
    ) -> Message:
        """Compose a code's message. `about` goes above the code, away from the autofill line."""
        brand, minutes = self.brand, life // MINUTE
        match channel.wording:
            case Wording.SMS:
                # Phones autofill a code only from a real SMS, not from a chat app.
                last_line = self._autofill_line(code) if channel is Channel.SMS else ""
                message = self._sms(
                    to, locales, "code_sms", last_line, about, code=code, minutes=minutes
                )
            case Wording.CALL:
                locale = brand.texts.choose(locales, "code_call")
                parts = brand.render("code_call", locale)
                message = layouts.call(to, parts, locale=locale, code=code, about=about)
            case Wording.MAIL:
                locale = brand.texts.choose(locales, "code_mail")
                parts = brand.render("code_mail", locale, minutes=minutes)
                parts["intro"] += f"\n\n{about}" if about else ""
                message = layouts.mail(to, parts, brand, locale, code=code)
        return replace(message, channel=channel, code=code, life=life, about=about, brand=brand.id)

    def link(
        self, to: Address, locales: Sequence[str], message: str, url: Url, *, life: int, **more: str
    ) -> Message:
        locale = self.brand.texts.choose(locales, message)
        values = {"life": self._duration(life, locale), **more}
        parts = self.brand.render(message, locale, **values)
        parts |= self.brand.render("link_mail", locale, **values)
        if "account" in parts:
            parts["intro"] += "\n\n" + parts["account"]
        return layouts.mail(to, parts, self.brand, locale, link=url(locale))

    def notice(
        self,
        to: Address,
        locales: Sequence[str],
        topic: str,
        *,
        also_in: Sequence[str] = (),
        url: Url | None = None,
    ) -> Message:
        """Compose a notice. A mail adds a second language from `also_in`; an SMS has no room.

        `url` gives a link with which the owner can take the account back.
        """
        if to.is_phone:
            return self._sms(to, locales, f"{topic}_sms")
        message, choose = f"{topic}_mail", self.brand.texts.choose
        locale, second = choose(locales, message), choose(also_in or locales, message)

        def parts_in(language: str) -> dict[str, str]:
            parts = self.brand.render(message, language)
            if url:
                offer = self.brand.render("take_back_mail", choose([language], "take_back_mail"))
                parts |= offer | {"intro": f"{parts['intro']} {offer['intro']}"}
            return parts

        parts = parts_in(locale)
        if second != locale:
            other = parts_in(second)
            parts = {
                part: text + (" / " if part in ("subject", "button") else "\n") + other[part]
                for part, text in parts.items()
            }
        return layouts.mail(to, parts, self.brand, locale, link=url(locale) if url else "")

    def temporary_password(
        self, to: Address, locales: Sequence[str], code: str, *, life: int
    ) -> Message:
        message = self._sms(to, locales, "temporary_password_sms", life=life, code=code)
        return replace(message, code=code, life=life)

    def _duration(self, seconds: int, locale: str) -> str:
        unit, count = (
            ("minutes", seconds // MINUTE) if seconds % HOUR else ("hours", seconds // HOUR)
        )
        texts = self.brand.render("duration", locale, count=count)
        return texts["hour" if seconds == HOUR else unit]

    def _autofill_line(self, code: str) -> str:
        """Make an SMS's last line: `@host #code` for iOS and WebOTP, then Android's app hash."""
        settings = self.brand.settings
        bound = f"@{settings.autofill_host} #{code}" if settings.autofill_host else ""
        return f"{bound} {settings.android_app_hash}".strip()

    def _sms(
        self,
        to: Address,
        locales: Sequence[str],
        message: str,
        last_line: str = "",
        about: str = "",
        *,
        life: int = 0,
        **values: object,
    ) -> Message:
        brand = self.brand
        locale = brand.texts.choose(locales, message)

        def worded(locale: str, app: str, about: str = about) -> str:
            duration = self._duration(life, locale) if life else ""
            body = brand.render(message, locale, app=app, life=duration, **values)["text"]
            return f"{about}\n{body.strip()}\n{last_line}".strip()

        def wordings() -> Iterator[list[str]]:
            for wanted in (locale, *locales, brand.texts.default, "en"):
                language = brand.texts.choose([wanted], message)
                names = _ever_shorter(_unaccented(brand.name(language)))
                yield [worded(language, app, _unaccented(about)) for app in names]

        # With `about`, ignore the 140-byte limit of Android's SMS Retriever: `about` matters more.
        for_retriever = bool(last_line and brand.settings.android_app_hash) and not about
        name = brand.name(locale)
        # One letter outside the GSM alphabet takes over half of the room.
        for app in (name, _unaccented(name), brand.name("en"), *_ever_shorter(name)):
            text = worded(locale, app)
            if fits(text, segments=2 if about else 1, for_sms_retriever=for_retriever):
                break
        else:
            if not about:  # The build cannot check `about`, and a third segment beats no code.
                raise ConfigurationError(
                    f"texts.{locale}.{message}.text: with the longest code it does not fit one "
                    "SMS. Shorten the text or autofill_host"
                )
        return Message(
            Channel.SMS, to, text, locale, brand=brand.id, locales=locales, wordings=wordings
        )


def sms_length(text: str) -> tuple[int, bool]:
    """Count a text as a carrier does, and say whether it is in the GSM alphabet or in UTF-16."""
    if set(text) <= _GSM | _GSM_ESCAPED:
        return len(text) + sum(character in _GSM_ESCAPED for character in text), True
    return len(text) + sum(ord(character) > 0xFFFF for character in text), False


def fits(text: str, *, segments: int = 1, for_sms_retriever: bool = False) -> bool:
    """Say whether a text fits. A second segment doubles the price and can break autofill."""
    if for_sms_retriever and len(text.encode()) > _SMS_RETRIEVER_BYTES:
        return False
    # In an SMS of several segments, each segment loses some room to a header.
    in_gsm, in_utf16 = (160, 70) if segments == 1 else (153 * segments, 67 * segments)
    length, is_gsm = sms_length(text)
    return length <= (in_gsm if is_gsm else in_utf16)


def _ever_shorter(app_name: str) -> Iterator[str]:
    """Yield ever shorter app names. The build cannot check AppName, which is a stack parameter."""
    yield app_name
    for length in range(len(app_name) - 1, 0, -1):
        yield app_name[:length].rstrip() + ".."
    yield ""


def _unaccented(text: str) -> str:
    """Drop the accents of Latin letters, such as those in a name, and leave other scripts alone."""
    bases = (unicodedata.normalize("NFD", character)[0] for character in text)
    return "".join(base if base.isascii() else own for base, own in zip(bases, text, strict=True))
