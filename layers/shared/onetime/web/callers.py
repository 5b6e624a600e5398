"""Reads what a request's headers say about its caller."""

import re

from onetime.core.caller import Backend, Caller, Principal
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import MessageRequest, Request
from onetime.web.http import HttpRequest
from onetime.web.sources import source_of
from onetime.wiring.stack import settings

_LANGUAGE = re.compile(r"([A-Za-z][\w-]*)\s*(?:;\s*q=([01](?:\.[0-9]*)?))?")


def public_url(http: HttpRequest) -> str:
    """Return the configured URL, or else the API's own.

    The template cannot pass the latter to a function that the API refers to: that is a cycle.
    """
    if settings().public_url:
        return settings().public_url
    api, stage = http.context["apiId"], http.context["stage"]
    return f"https://{api}.execute-api.{settings().region}.amazonaws.com/{stage}"


def identify(
    http: HttpRequest, request: Request, principal: Principal, credential: str, key: str | None
) -> Caller:
    backend = isinstance(principal, Backend)
    chosen = [request.locale] if isinstance(request, MessageRequest) and request.locale else []
    return Caller(
        principal=principal,
        public_url=public_url(http),
        source=source_of(http, settings(), backend=backend),
        session_token="" if backend else credential,
        locales=(*chosen, *_accepted_languages(http)[:4]),
        idempotency_key=key,
    )


def _accepted_languages(http: HttpRequest) -> list[str]:
    listed = _LANGUAGE.findall(http.headers.get("accept-language", "")[:256])
    weights = {language: float(weight or 1) for language, weight in listed}
    return sorted(filter(weights.get, weights), key=lambda language: -weights[language])


def idempotency_key(http: HttpRequest) -> str | None:
    key = http.headers.get("idempotency-key")
    if key is not None and not 1 <= len(key) <= 255:
        detail = "`Idempotency-Key` must be 1 to 255 characters. A random UUID will do."
        raise RefusedError(Refusal.INVALID_REQUEST, detail)
    return key
