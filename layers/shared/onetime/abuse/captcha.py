"""Human proof: the provider's port, and what a solved captcha is worth to a request."""

from enum import StrEnum, auto
from typing import Protocol

from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.core.keys import RootKey


class CaptchaRejectedError(Exception):
    """The caller needs a fresh token. Says why."""


class Captcha(Protocol):
    @property
    def site_key(self) -> str: ...

    def verify(self, token: str, action: str, caller: Caller) -> None:
        """Return only if the provider accepts the token, for this action and one of our pages.

        Raises:
            CaptchaRejectedError: It does not.
            UnavailableError: No verdict arrived.
        """


class Standing(StrEnum):
    NO_CAPTCHA = auto()
    """The stack has none."""
    UNSOLVED = auto()
    SOLVED = auto()
    OUTAGE = auto()
    """A token came, and the provider gave no verdict on it."""


@component
class Clearance:
    """Which of a counter's two limits applies to one request."""

    standing: Standing = Standing.NO_CAPTCHA
    action: str = ""
    site_key: str = ""

    @property
    def solved(self) -> bool:
        return self.standing is Standing.SOLVED

    @property
    def could_solve(self) -> bool:
        return self.standing is Standing.UNSOLVED

    @property
    def lacks_captcha(self) -> bool:
        """The stack has a captcha, and this request has not passed it."""
        return self.standing in (Standing.UNSOLVED, Standing.OUTAGE)

    def demand(self, reason: str) -> RefusedError:
        return RefusedError(
            Refusal.CAPTCHA_REQUIRED,
            "Solve a captcha for this `action`, and repeat the request with a new `captcha_token`.",
            reason=reason,
            site_key=self.site_key,
            action=self.action,
        )


@component
class Gate:
    captcha: Captcha | None
    root: RootKey

    def clearance(self, action: str, token: str | None, caller: Caller) -> Clearance:
        """Judge the request's token, before anything is counted or hashed.

        A bad token is worth the same as none. It is not refused outright, so that a retry can
        carry the token that its first attempt spent.
        """
        if caller.source:
            telemetry.bind(source=self.root.digest("source", caller.source, size=9))
        if self.captcha is None:
            return Clearance()
        standing = _verify(self.captcha, token, action, caller) if token else Standing.UNSOLVED
        return Clearance(standing, action, self.captcha.site_key)


def _verify(captcha: Captcha, token: str, action: str, caller: Caller) -> Standing:
    try:
        captcha.verify(token, action, caller)
    except CaptchaRejectedError as error:
        telemetry.bind(captcha=str(error))
        return Standing.UNSOLVED
    except UnavailableError as error:
        telemetry.record_fault(error)
        return Standing.OUTAGE
    telemetry.bind(captcha="solved")
    return Standing.SOLVED
