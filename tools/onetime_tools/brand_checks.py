"""Checks each brand's settings and texts before a deploy."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from string import Formatter
from typing import Annotated

import langcodes
from pydantic import AfterValidator, StringConstraints, TypeAdapter, ValidationError

from onetime.codes.verification import one_line
from onetime.core import aws
from onetime.core.channels import Channel
from onetime.core.errors import ConfigurationError
from onetime.core.models import DEFAULT_BRAND
from onetime.core.policy import BrandPolicy, Policy, Section, Wordings
from onetime.twilio_verify.sids import SERVICE_SID
from onetime.wording.brands import Brand, Brands, contrast
from onetime.wording.texts import CATALOGUE, Slots
from onetime_tools import samples

_FORMS = {
    "sender": (
        r"[A-Za-z0-9._+-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+",
        "it is a bare address, such as verify@shop.example. The name beside it is `name`",
    ),
    "autofill_host": (r"([a-z0-9-]+(\.[a-z0-9-]+)*)?", "it is a bare host, such as shop.example"),
    "android_app_hash": (r"([A-Za-z0-9+/]{11})?", "it has 11 characters, such as FA+9qCX9VSu"),
    "color": (r"#([0-9A-Fa-f]{3}){1,2}", "it is written like #0f766e"),
    "link_url": (r"(https://[^#\s/][^#\s]*)?", "it starts with https://, and has no # or space"),
}
# A button's label is black or white to suit any colour, but the button must show on its card.
_LEAST_CONTRAST_TO_WHITE = 1.2
_LONGEST_NAME = 60
_NAME: TypeAdapter[str] = TypeAdapter(
    Annotated[str, StringConstraints(max_length=_LONGEST_NAME), AfterValidator(one_line)]
)


def check(policy: Policy) -> None:
    """Raise ConfigurationError for the first fault. Later checks rely on the earlier ones."""
    for fault in _faults(policy):
        raise ConfigurationError(fault)


def _faults(policy: Policy) -> Iterator[str]:
    yield from (f"messages.{fault}" for fault in _faults_in_forms(policy.messages))
    yield from _faults_in_texts(policy.texts)
    for brand_id, settings in policy.brands.items():
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,32}", brand_id):
            yield f"brands.{brand_id}: it is named with 1 to 32 letters, digits, _ and -"
        faults = chain(_faults_in_settings(settings), _faults_in_texts(settings.texts))
        yield from (f"brands.{brand_id}.{fault}" for fault in faults)
    listed = (set(map(str.lower, brand.twilio_services)) for brand in policy.brands.values())
    for sid, count in Counter(chain(*listed)).items():
        if count > 1:
            yield f"brands: VA{sid[2:]} is among the twilio_services of two brands"
    for brand in Brands(policy, Path(), app_name="").all.values():
        where = "" if brand.id == DEFAULT_BRAND else f"brands.{brand.id}: "
        yield from (where + fault for fault in _faults_in_messages(brand, policy))


def _faults_in_forms(settings: Section) -> Iterator[str]:
    for setting, given in settings.model_dump(include=set(_FORMS), exclude_unset=True).items():
        form, advice = _FORMS[setting]
        if not re.fullmatch(form, given):
            yield f"{setting}: {given!r} cannot be read: {advice}"


def _faults_in_settings(settings: BrandPolicy) -> Iterator[str]:
    yield from _faults_in_forms(settings)
    if contrast(settings.color, "#ffffff") < _LEAST_CONTRAST_TO_WHITE:
        yield f"color: {settings.color} is too pale to be seen on white. Choose a darker shade"
    if re.search("[{}]", settings.link_url.replace("{locale}", "")):
        yield "link_url: its only placeholder is {locale}. The token is added as #token=…"
    for sid in settings.twilio_services:
        if not SERVICE_SID.fullmatch(sid):
            yield f"twilio_services: {sid!r} is no service sid, which is VA and 32 hex digits"
    names = {"en": settings.name} if isinstance(settings.name, str) else settings.name
    for locale, name in names.items():
        if not langcodes.tag_is_valid(locale):
            yield f"name.{locale}: that is no language's tag, as ja and pt-BR are"
        try:
            _NAME.validate_python(name)
        except ValidationError:
            yield f"name: it is one line of 1 to {_LONGEST_NAME} characters"


def _faults_in_texts(wordings: Wordings) -> Iterator[str]:
    for locale, messages in wordings.items():
        for message, texts in messages.items():
            for part, text in texts.items():
                if fault := _fault(text, CATALOGUE.get(message, {}).get(part)):
                    yield f"texts.{locale}.{message}.{part}: {fault}"


def _fault(text: str, slots: Slots | None) -> str | None:
    if slots is None:
        return "there is no such text"
    try:
        fields = [field for field in Formatter().parse(text) if field[1] is not None]
    except ValueError:
        return "a brace is unmatched; write {{ or }} for a literal one"
    allowed = slots.required | slots.optional | {"app"}
    if any(name not in allowed or spec or conversion for _, name, spec, conversion in fields):
        return "the only placeholders here are " + ", ".join(f"{{{n}}}" for n in sorted(allowed))
    if missing := slots.required - {name for _, name, _, _ in fields}:
        return f"it must contain {{{min(missing)}}}"
    return None


def _faults_in_messages(brand: Brand, policy: Policy) -> Iterator[str]:
    for message, parts in CATALOGUE.items():
        locale = brand.texts.fallback(message)
        if missing := parts.keys() - brand.texts.of(locale).get(message, {}).keys():
            yield f"texts.{locale}.{message}.{min(missing)}: the default locale needs every text"
    voices = _known_voices(policy)
    for locale in brand.texts.locales:
        try:
            list(samples.to_a_phone(brand, policy, locale, longest=True))
        except ConfigurationError as too_long:
            yield str(too_long)
        voice = brand.texts.of(locale).get("code_call", {}).get("voice")
        if voices and voice is not None and voice.upper() not in voices:
            yield f"texts.{locale}.code_call.voice: it is one of {', '.join(voices)}"


def _known_voices(policy: Policy) -> list[str]:
    """A team's own function may have other voices, so only End User Messaging's are known."""
    callers = chain.from_iterable(policy.routes.get(Channel.VOICE, {}).values())
    if not any(policy.providers[name]["kind"] == "end_user_messaging" for name in callers):
        return []
    voices = aws.session().get_service_model("pinpoint-sms-voice-v2").shape_for("VoiceId")
    return list(voices.metadata["enum"])
