"""Builds messages from the team's texts."""

from collections.abc import Iterator
from dataclasses import dataclass

from onetime.core.clock import HOUR, MINUTE
from onetime.core.errors import ConfigurationError
from onetime.core.policy import MessagePolicy
from onetime.delivery import mail_layout
from onetime.delivery.messages import Message, Recipient
from onetime.delivery.segments import fits_one_segment
from onetime.delivery.texts import Texts


@dataclass(frozen=True)
class Composer:
    texts: Texts
    policy: MessagePolicy
    app_name: str

    def code(self, to: Recipient, locale: str, code: str, *, life: int) -> Message:
        minutes = life // MINUTE
        if to.channel == "sms":
            last_line = self._autofill_line(code)
            return self._sms(to, "code_sms", locale, last_line, code=code, minutes=minutes)
        parts = self.texts.render("code_mail", locale, app=self.app_name, minutes=minutes)
        return mail_layout.mail(to, parts, locale=locale, app_name=self.app_name, code=code)

    def link(
        self, to: Recipient, locale: str, message: str, url: str, *, life: int, **more: str
    ) -> Message:
        values = {"app": self.app_name, "life": self._duration(life, locale), **more}
        parts = self.texts.render(message, locale, **values)
        parts |= self.texts.render("link_mail", locale, **values)
        if "account" in parts:
            parts["intro"] += "\n\n" + parts["account"]
        return mail_layout.mail(to, parts, locale=locale, app_name=self.app_name, url=url)

    def notice(self, to: Recipient, locale: str, topic: str, *, also_in: str = "") -> Message:
        """A mail can carry a second language. An SMS has no room for one."""
        if to.channel == "sms":
            return self._sms(to, f"{topic}_sms", locale)
        parts = self.texts.render(f"{topic}_mail", locale, app=self.app_name)
        if also_in not in ("", locale):
            other = self.texts.render(f"{topic}_mail", also_in, app=self.app_name)
            parts = {
                part: text + (" / " if part == "subject" else "\n") + other[part]
                for part, text in parts.items()
            }
        return mail_layout.mail(to, parts, locale=locale, app_name=self.app_name)

    def temporary_password(self, to: Recipient, locale: str, code: str, *, life: int) -> Message:
        duration = self._duration(life, locale)
        return self._sms(to, "temporary_password_sms", locale, code=code, life=duration)

    def _duration(self, seconds: int, locale: str) -> str:
        unit, count = (
            ("minutes", seconds // MINUTE) if seconds % HOUR else ("hours", seconds // HOUR)
        )
        texts = self.texts.render("duration", locale, app=self.app_name, count=count)
        return texts["hour" if seconds == HOUR else unit]

    def _autofill_line(self, code: str) -> str:
        """One last line serves both iOS and WebOTP, which read its start, and Android."""
        bound = f"@{self.policy.autofill_host} #{code}" if self.policy.autofill_host else ""
        return f"{bound} {self.policy.android_app_hash}".strip()

    def _sms(
        self, to: Recipient, message: str, locale: str, last_line: str = "", **values: object
    ) -> Message:
        for app in _ever_shorter(self.app_name):
            body = self.texts.render(message, locale, app=app, **values)["text"]
            text = f"{body.strip()}\n{last_line}".strip()
            if fits_one_segment(text, for_sms_retriever=bool(self.policy.android_app_hash)):
                return Message(to, text)
        raise ConfigurationError(
            f"texts.{locale}.{message}.text: with the longest code it does not fit one SMS. "
            "Shorten the text or messages.autofill_host"
        )


def _ever_shorter(app_name: str) -> Iterator[str]:
    """The name is the only part of an SMS that may give way, and it can change without a build."""
    yield app_name
    for length in range(len(app_name) - 1, 0, -1):
        yield app_name[:length].rstrip() + ".."
    yield ""
