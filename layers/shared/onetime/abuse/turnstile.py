"""Cloudflare Turnstile."""

import uuid
from dataclasses import field
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import urlsplit

import urllib3

from onetime.abuse.captcha import CaptchaRejectedError
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.components import component
from onetime.core.errors import UnavailableError
from onetime.core.keys import Secret

_TRIES = 2
_OUR_MISTAKES = {"missing-input-secret", "invalid-input-secret"}


def _connections() -> urllib3.PoolManager:
    return urllib3.PoolManager(retries=False, timeout=urllib3.Timeout(connect=1, total=2))


@component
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
        # A token verifies once. Only a retry under the first attempt's key gets the same verdict.
        question = {
            "secret": self.secret.current(),
            "response": token,
            "idempotency_key": str(uuid.uuid4()),
        }
        for _ in range(_TRIES):
            try:
                # A 400 carries a verdict as well, so the status says nothing.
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
