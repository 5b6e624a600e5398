"""Brands: how messages and pages look. Accounts, limits, keys and routes never depend on one."""

import base64
import os
import struct
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self
from urllib.parse import urlencode

from onetime.core.models import DEFAULT_BRAND
from onetime.core.policy import BrandPolicy, Policy
from onetime.core.settings import Settings
from onetime.wording.texts import Texts, best_of

LOGO_BOX = 220, 44
"""The most room that a logo takes, in CSS pixels."""
DEFAULT_LAYOUT = Path(__file__).with_name("mail.html")
_BUILT_FILES = Path(__file__).parents[2] / "brands"


@dataclass(frozen=True)
class Logo:
    png: bytes

    @property
    def size(self) -> tuple[int, int]:
        """The width and height at which it is shown. Outlook needs both spelt out."""
        width, height = struct.unpack_from(">II", self.png, 16)
        scale = min(1, LOGO_BOX[0] / width, LOGO_BOX[1] / height)
        return max(1, round(width * scale)), max(1, round(height * scale))

    @property
    def data_url(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


@dataclass(frozen=True)
class Brand:
    id: str
    names: dict[str, str]
    """By language."""
    settings: BrandPolicy
    texts: Texts
    folder: Path

    @cached_property
    def logo(self) -> Logo | None:
        return Logo((self.folder / self.settings.logo).read_bytes()) if self.settings.logo else None

    @cached_property
    def mail_layout(self) -> str:
        return (self.folder / (self.settings.mail_layout or DEFAULT_LAYOUT)).read_text("utf-8")

    def name(self, *locales: str) -> str:
        """Where a language has no name, more people can read the English one than any other."""
        named = (_name_in(locale, self.names) for locale in (*locales, "en", self.texts.default))
        return next(filter(None, named), self.names[min(self.names)])

    def render(self, message: str, locale: str, **values: object) -> dict[str, str]:
        return self.texts.render(message, locale, **{"app": self.name(locale), **values})

    def look(self, locale: str) -> dict[str, str]:
        """Give the slots that mails and pages share."""
        color, name = _in_full(self.settings.color), self.name(locale)
        width, height = self.logo.size if self.logo else (0, 1)
        language = locale.partition("-")[0]
        return {
            "name": name,
            "caption": name if width < 2 * height else "",  # A wide logo spells the name itself.
            "logo_width": str(width),
            "logo_height": str(height),
            "color": color,
            "on_color": max("#ffffff", "#000000", key=lambda ink: contrast(color, ink)),
            "locale": locale,
            "direction": "rtl" if language in ("ar", "fa", "he", "ur") else "ltr",
            # Korean breaks between words. Chinese and Japanese have no spaces to break at.
            "word_break": "normal" if language in ("ja", "zh") else "keep-all",
        }

    def link(self, public_url: str, token: str, locale: str, *, is_asked_for: bool) -> str:
        """Make the link for a mail in `locale`. `is_asked_for`: its reader named a language."""
        own_page = self.settings.link_url.replace("{locale}", locale)
        # English that nobody asked for is only a guess, and the browser knows better.
        query = self.query(locale if is_asked_for or locale != "en" else "")
        return f"{own_page or f'{public_url}/verify-email{query}'}#token={token}"

    def query(self, locale: str) -> str:
        """Tell the link page how to look. It cannot look the token up, which reaches no server."""
        given = {"locale": locale, "brand": "" if self.id == DEFAULT_BRAND else self.id}
        query = urlencode({name: value for name, value in given.items() if value})
        return query and f"?{query}"


class Brands:
    """What a brand leaves out is the stack's own setting, and never another brand's."""

    def __init__(
        self, policy: Policy, folder: Path, app_name: str, sender: str = "", link_url: str = ""
    ) -> None:
        default_locale = policy.messages.default_locale
        autofill = policy.messages.model_dump(exclude={"default_locale"})
        of_the_stack = {"sender": sender, "link_url": link_url, **autofill}
        self.all: dict[str, Brand] = {}
        for brand_id, own in policy.brands.items():
            texts = Texts(default_locale, policy.texts, own.texts)
            names = {texts.default: own.name} if isinstance(own.name, str) else own.name
            if not names or (brand_id == DEFAULT_BRAND and not _name_in(default_locale, names)):
                names = {**names, texts.default: app_name}
            inherited = {
                n: value for n, value in of_the_stack.items() if n not in own.model_fields_set
            }
            self.all[brand_id] = Brand(brand_id, names, own.but(**inherited), texts, folder)

    @classmethod
    def build(cls, policy: Policy, stack: Settings) -> Self:
        folder = Path(os.environ.get("BRAND_FILES", _BUILT_FILES))
        return cls(policy, folder, stack.app_name, stack.email_sender, stack.link_url)

    def __getitem__(self, brand_id: str) -> Brand:
        """Accounts, jobs and links outlive a brand that leaves the policy, and get the default."""
        return self.all.get(brand_id) or self.all[DEFAULT_BRAND]

    @property
    def names(self) -> list[str]:
        return [name for brand in self.all.values() for name in brand.names.values()]

    def of_twilio_service(self, sid: str) -> Brand:
        for brand in self.all.values():
            if sid.lower() in map(str.lower, brand.settings.twilio_services):
                return brand
        return self[DEFAULT_BRAND]


def _name_in(locale: str, names: dict[str, str]) -> str | None:
    # Most brands lack a name in most languages, which is plain without loading langcodes.
    kindred = [tag for tag in names if tag[:2].lower() == locale[:2].lower()]
    nearest = best_of(kindred, [locale]) if kindred else None
    return nearest and names[nearest]


def contrast(one: str, other: str) -> float:
    """Return WCAG's contrast ratio of two colours like #4f46e5, from 1 to 21."""
    darker, lighter = sorted(map(_luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


def _in_full(color: str) -> str:
    """Some mail programs do not know the short form, such as #0af."""
    return color if len(color) == 7 else "#" + "".join(2 * digit for digit in color[1:])


def _luminance(color: str) -> float:
    shares = (part / 255 for part in bytes.fromhex(_in_full(color)[1:]))
    red, green, blue = (s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares)
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)
