"""The captcha: Cloudflare Turnstile, and what a solved one is worth to a request."""

import uuid
from dataclasses import dataclass, field
from enum import StrEnum, auto
from fnmatch import fnmatchcase
from typing import Any, Protocol, Self
from urllib.parse import urlsplit

import urllib3

from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.core.keys import RootKey, Secret
from onetime.core.settings import Settings

_TRIES = 2
_OUR_MISTAKES = {"missing-input-secret", "invalid-input-secret"}


class CaptchaRejectedError(Exception):
    """The caller needs a fresh token. The error's text says why."""


class Captcha(Protocol):
    @property
    def site_key(self) -> str: ...

    def verify(self, token: str, action: str, caller: Caller) -> None:
        """Return only if the provider accepts the token, for this action and one of our pages.

        Raises:
            CaptchaRejectedError: The token is bad, or is for another action or site.
            UnavailableError: No verdict arrived.
        """


class CaptchaStatus(StrEnum):
    NO_CAPTCHA = auto()
    """The stack has no captcha configured."""
    UNSOLVED = auto()
    SOLVED = auto()
    OUTAGE = auto()
    """The request had a token, but the provider gave no verdict on it."""


@dataclass(frozen=True)
class CaptchaResult:
    """A request's captcha status, which decides whether `limit` or `with_captcha` applies."""

    status: CaptchaStatus = CaptchaStatus.NO_CAPTCHA
    action: str = ""
    site_key: str = ""

    @property
    def solved(self) -> bool:
        return self.status is CaptchaStatus.SOLVED

    @property
    def could_solve(self) -> bool:
        return self.status is CaptchaStatus.UNSOLVED

    @property
    def lacks_captcha(self) -> bool:
        """The stack has a captcha, and this request has not passed it."""
        return self.status in (CaptchaStatus.UNSOLVED, CaptchaStatus.OUTAGE)

    def demand(self, reason: str) -> RefusedError:
        return RefusedError(
            Refusal.CAPTCHA_REQUIRED,
            "Solve a captcha for this `action`, and repeat the request with a new `captcha_token`.",
            reason=reason,
            site_key=self.site_key,
            action=self.action,
        )


@dataclass(frozen=True)
class CaptchaVerifier:
    provider: Captcha | None
    """None until the stack has the captcha's keys."""
    root: RootKey

    @classmethod
    def build(cls, stack: Settings, root: RootKey, clock: Clock) -> Self:
        url, site_key = stack.turnstile_url, stack.turnstile_site_key
        secret = Secret(stack.turnstile_secret, clock)
        return cls(
            Turnstile(url, site_key, secret, stack.allowed_origins) if site_key else None, root
        )

    def verify(self, action: str, token: str | None, caller: Caller) -> CaptchaResult:
        """Judge the request's token, before anything is counted or hashed.

        A bad token counts as no token. It is not refused outright, because a retry carries the
        token that its first attempt has already spent.
        """
        if caller.source:
            telemetry.bind(source=self.root.digest("source", caller.source, size=9))
        if self.provider is None:
            return CaptchaResult()
        status = _verify(self.provider, token, action, caller) if token else CaptchaStatus.UNSOLVED
        return CaptchaResult(status, action, self.provider.site_key)


def _verify(captcha: Captcha, token: str, action: str, caller: Caller) -> CaptchaStatus:
    try:
        captcha.verify(token, action, caller)
    except CaptchaRejectedError as error:
        telemetry.bind(captcha=str(error))
        return CaptchaStatus.UNSOLVED
    except UnavailableError as error:
        telemetry.record_fault(error)
        return CaptchaStatus.OUTAGE
    telemetry.bind(captcha="solved")
    return CaptchaStatus.SOLVED


def _connections() -> urllib3.PoolManager:
    return urllib3.PoolManager(retries=False, timeout=urllib3.Timeout(connect=1, total=2))


@dataclass(frozen=True)
class Turnstile:
    url: str
    site_key: str
    secret: Secret
    allowed_origins: tuple[str, ...]
    _http: urllib3.PoolManager = field(default_factory=_connections, init=False)

    def verify(self, token: str, action: str, caller: Caller) -> None:
        verdict = self._ask(token)
        if verdict["success"] is not True:
            codes = verdict.get("error-codes") or ["rejected"]
            rejection = CaptchaRejectedError(",".join(codes))
            if _OUR_MISTAKES.intersection(codes):
                telemetry.record_fault(rejection, "captcha:wrong_secret_key")
            raise rejection
        # Cloudflare vouches for a token from any of the widget's pages, for any action.
        hosts = (
            urlsplit(url).hostname or url for url in (caller.public_url, *self.allowed_origins)
        )
        if not any(fnmatchcase(verdict.get("hostname") or "", host) for host in hosts):
            raise CaptchaRejectedError("wrong-hostname")
        if verdict.get("action") != action:
            raise CaptchaRejectedError("wrong-action")

    def _ask(self, token: str) -> dict[str, Any]:
        # Cloudflare verifies a token only once, unless the retry has the same idempotency key.
        question = {
            "secret": self.secret.current(),
            "response": token,
            "idempotency_key": str(uuid.uuid4()),
        }
        for _ in range(_TRIES):
            try:
                # A 400 carries a verdict too, so the HTTP status is ignored.
                url = f"{self.url}/turnstile/v0/siteverify"
                verdict = self._http.request("POST", url, json=question).json()
            except (urllib3.exceptions.HTTPError, ValueError) as error:
                telemetry.record("captcha_unanswered", reason=type(error).__name__)
                continue
            if _is_verdict(verdict):
                return dict(verdict)
        raise UnavailableError("captcha:no_verdict")


def _is_verdict(answer: object) -> bool:
    return (
        isinstance(answer, dict)
        and "success" in answer
        and "internal-error" not in (answer.get("error-codes") or [])
    )
