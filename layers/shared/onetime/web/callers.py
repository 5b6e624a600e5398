"""Reads who is calling from a request's headers."""

import hmac
import re

from onetime import wiring
from onetime.core.caller import Caller
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import MessageRequest, Request
from onetime.core.typed_text import visible
from onetime.web.http import HttpRequest
from onetime.web.sources import source_of

_LANGUAGE = re.compile(r"([A-Za-z][\w-]*)\s*(?:;\s*q=([01](?:\.[0-9]*)?))?")


def public_url(http: HttpRequest) -> str:
    """Return the configured URL, or else the API's own.

    The template cannot pass the latter to a function that the API refers to: that is a cycle.
    """
    settings = wiring.settings()
    if settings.public_url:
        return settings.public_url
    api, stage = http.context["apiId"], http.context["stage"]
    return f"https://{api}.execute-api.{settings.region}.amazonaws.com/{stage}"


def is_backend(http: HttpRequest, *, required: bool) -> bool:
    """Say whether the request has the admin key. A wrong key is refused, never just ignored."""
    credential = _bearer(http)
    # Apps often put their own JWT on every request. It is not an attempt at the admin key.
    if not required and (not credential or credential.count(".") == 2):
        return False
    for look_again in (False, True) if credential else ():
        for key in wiring.admin_secret().accepted(look_again=look_again):
            if hmac.compare_digest(credential.encode(), key.encode()):
                return True
    detail = "The admin key is missing or wrong. Send it as `Authorization: Bearer <key>`."
    raise RefusedError(Refusal.UNAUTHORIZED, detail, reason="admin_key")


def identify(http: HttpRequest, request: Request, *, backend: bool) -> Caller:
    chosen = [request.locale] if isinstance(request, MessageRequest) and request.locale else []
    return Caller(
        public_url=public_url(http),
        source=source_of(http, wiring.settings(), backend=backend),
        is_backend=backend,
        session_token="" if backend else _bearer(http),
        locales=(*chosen, *_accepted_languages(http)[:4]),
        idempotency_key=_idempotency_key(http),
    )


def _bearer(http: HttpRequest) -> str:
    scheme, _, credential = http.headers.get("authorization", "").partition(" ")
    return visible(credential).strip() if scheme.lower() == "bearer" else ""


def _accepted_languages(http: HttpRequest) -> list[str]:
    listed = _LANGUAGE.findall(http.headers.get("accept-language", "")[:256])
    weights = {language: float(weight or 1) for language, weight in listed}
    return sorted(filter(weights.get, weights), key=lambda language: -weights[language])


def _idempotency_key(http: HttpRequest) -> str | None:
    key = http.headers.get("idempotency-key")
    if key is not None and not 1 <= len(key) <= 255:
        detail = "`Idempotency-Key` must be 1 to 255 characters. A random UUID will do."
        raise RefusedError(Refusal.INVALID_REQUEST, detail)
    return key
