"""The team's wording: which texts exist, what each may mention, and which language to use."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from onetime.core.policy import Wordings, laid_over, read_toml


@dataclass(frozen=True)
class Slots:
    """The placeholders that one text must and may have. Any text may have {app}."""

    required: frozenset[str] = frozenset()
    optional: frozenset[str] = frozenset()


_LANGUAGES = Path(__file__).with_name("languages")
_MOST_DISTANT = 10  # The langcodes distance. With a larger one, Ukrainians would get Russian.
_PLAIN = Slots()
_MINUTES = Slots(optional=frozenset({"minutes"}))
_COUNT = Slots(frozenset({"count"}))
_LINK_MAIL = {"subject": _PLAIN, "intro": _PLAIN, "button": _PLAIN}
_NOTICE_MAIL = {"subject": _PLAIN, "intro": _PLAIN, "outro": _PLAIN}
_PAGE_PARTS = """title intro button password_title password_label password_show password_button
password_too_long password_common password_repetitive password_login done_title done_text
invalid_title invalid_text cut_title cut_text return_button working trouble too_often used_before
earlier_password not_saved no_script"""
_CAPTCHA_PARTS = "loading failed retry no_script"

_FACTOR_TOPICS = (
    "authenticator_added",
    "authenticator_removed",
    "authenticator_guessed",
    "passkey_added",
    "passkey_removed",
)
_TAKING_BACK_TOPICS = ("email_undone", "phone_undone", "account_secured")
_BOTH_TOPICS = (
    "email_changed",
    "phone_changed",
    "password_added",
    "password_changed",
    *_TAKING_BACK_TOPICS,
    *_FACTOR_TOPICS,
)
SMS_TOPICS = (*_BOTH_TOPICS, "phone_replaced")
_PHONE_TOPICS = ("phone_added", "phone_removed", "phone_not_kept", "phone_moved")
MAIL_TOPICS = (*_BOTH_TOPICS, "already_signed_up", "email_removed", *_PHONE_TOPICS)
# A team need not translate these rarer messages, which fall back on English.
_OPTIONAL = (
    "code_call",
    "captcha_page",
    "email_changed_sms",
    "email_removed",
    *_PHONE_TOPICS,
    "password_added",
    "phone_replaced",
    "take_back",
    *_TAKING_BACK_TOPICS,
    *_FACTOR_TOPICS,
)

# A subject can never mention a secret: subjects show on lock screens and reach SES's events.
CATALOGUE: dict[str, dict[str, Slots]] = {
    "code_sms": {"text": Slots(frozenset({"code"}), frozenset({"minutes"}))},
    "code_call": {"intro": _PLAIN, "again": _PLAIN, "voice": _PLAIN},
    "code_mail": {"subject": _PLAIN, "intro": _MINUTES, "outro": _MINUTES},
    "duration": {"hour": _PLAIN, "hours": _COUNT, "minutes": _COUNT},
    "link_mail": {"copy": _PLAIN, "outro": Slots(optional=frozenset({"life"}))},
    "confirm_mail": _LINK_MAIL,
    "sign_up_mail": _LINK_MAIL,
    "invitation_mail": _LINK_MAIL,
    "change_email_mail": {**_LINK_MAIL, "account": Slots(frozenset({"account"}))},
    "reset_mail": _LINK_MAIL,
    "take_back_mail": dict.fromkeys(("intro", "button", "copy", "outro"), _PLAIN),
    **{f"{topic}_mail": _NOTICE_MAIL for topic in MAIL_TOPICS},
    **{f"{topic}_sms": {"text": _PLAIN} for topic in SMS_TOPICS},
    "temporary_password_sms": {"text": Slots(frozenset({"code"}), frozenset({"life"}))},
    "link_page": {
        **dict.fromkeys(_PAGE_PARTS.split(), _PLAIN),
        "password_hint": _COUNT,
        "password_too_short": _COUNT,
    },
    "captcha_page": dict.fromkeys(_CAPTCHA_PARTS.split(), _PLAIN),
}


class Texts:
    """The texts that ship, under the team's own. A language's file is read when it is needed."""

    def __init__(self, default: str, *own: Wordings) -> None:
        self.default = _tag(default)
        # `pt-BR` and `pt_br` are one language.
        self._own = laid_over(*({_tag(locale): each[locale]} for each in own for locale in each))
        self.of = cache(self._merged)

    @property
    def locales(self) -> list[str]:
        """The team's own come first, and so win over an equally near one that ships."""
        return list(self._own | _files())

    def choose(self, wanted: Iterable[str], message: str, *, besides: str = "") -> str:
        """Pick the first wanted language, or a near relative of it, that has this message."""
        for locale in wanted:
            offered = [known for known in self.locales if known != besides]
            while nearest := _nearest(_tag(locale), offered):
                if message in self.of(nearest):
                    return nearest
                offered.remove(nearest)
        return self.fallback(message)

    def render(self, message: str, locale: str, **values: object) -> dict[str, str]:
        """Fill in a message. What the locale lacks comes from a near relative, or the default."""
        parts = self.of(locale).get(message, {})
        if len(parts) < len(CATALOGUE[message]):
            relative = self.choose([locale], message, besides=locale)
            parts = self.of(self.fallback(message))[message] | self.of(relative)[message] | parts
        return {part: text.format_map(values) for part, text in parts.items()}

    def fallback(self, message: str) -> str:
        is_worded = message in self.of(self.default)
        return "en" if message.startswith(_OPTIONAL) and not is_worded else self.default

    def _merged(self, locale: str) -> dict[str, dict[str, str]]:
        return laid_over(_shipped(locale), self._own.get(locale, {}))


@cache
def _files() -> dict[str, Path]:
    return {_tag(file.stem): file for file in sorted(_LANGUAGES.glob("*.toml"))}


@cache
def _shipped(locale: str) -> dict[str, dict[str, str]]:
    return read_toml(_files()[locale]) if locale in _files() else {}


def best_of(offered: Iterable[str], wanted: Iterable[str]) -> str | None:
    """Pick the offered language that is, or is close to, the earliest of the wanted ones."""
    by_tag = {_tag(locale): locale for locale in offered}
    nearest = (_nearest(_tag(locale), list(by_tag)) for locale in wanted)
    return next((by_tag[tag] for tag in nearest if tag), None)


def _nearest(locale: str, offered: list[str]) -> str | None:
    language = locale.partition("-")[0]
    if locale in offered:
        return locale
    # Most requests are like `ko-KR` with only `ko` on offer, and need not import the library.
    if [known for known in offered if known.partition("-")[0] == language] == [language]:
        return language
    import langcodes

    try:
        nearest = langcodes.closest_supported_match(locale, offered, _MOST_DISTANT)
    except ValueError:  # It is no language tag, though it may start like one.
        nearest = None
    return nearest or (language if language in offered else None)


def _tag(locale: str) -> str:
    """Normalise a locale to a lower-case tag. A POSIX name such as `ko_KR.UTF-8` works too."""
    return re.split(r"[.@]", locale)[0].strip().lower().replace("_", "-")
