"""Twilio Verify's HTTP conventions: Basic authentication, forms, and numbered errors."""

import base64
import json
from urllib.parse import parse_qsl

from pydantic import ValidationError

from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Request
from onetime.core.typed_text import visible
from onetime.delivery.destinations import BlockedError
from onetime.twilio_verify.sids import not_found
from onetime.web.dialect import Dialect, invalid_request, require_no_query
from onetime.web.http import HttpRequest, HttpResponse

_INVALID, _NOT_FOUND, _FORBIDDEN = (400, 60200), (404, 20404), (403, 20403)
_STATUS_AND_NUMBER = {
    Refusal.ALREADY_USED: _NOT_FOUND,
    Refusal.ATTEMPTS_EXCEEDED: (429, 60202),
    Refusal.DELIVERY_FAILED: (503, 20503),
    Refusal.DESTINATION_NOT_ALLOWED: (403, 60605),
    Refusal.EXPIRED: _NOT_FOUND,
    Refusal.FORBIDDEN: _FORBIDDEN,
    Refusal.INTERNAL_ERROR: (500, 20500),
    Refusal.INVALID_RECIPIENT: _INVALID,
    Refusal.INVALID_REQUEST: _INVALID,
    Refusal.NOT_FOUND: _NOT_FOUND,
    Refusal.ORIGIN_NOT_ALLOWED: _FORBIDDEN,
    Refusal.RATE_LIMITED: (429, 20429),
    Refusal.SEND_LIMIT_EXCEEDED: (429, 60203),
    Refusal.TOO_LARGE: _INVALID,
    Refusal.UNAUTHORIZED: (401, 20003),
    Refusal.UNAVAILABLE: (503, 20503),
}
_MOST_FIELDS = 100


def _password(http: HttpRequest) -> str:
    scheme, _, encoded = http.headers.get("authorization", "").partition(" ")
    try:
        pair = base64.b64decode(encoded).decode() if scheme.lower() == "basic" else ""
    except ValueError:
        return ""
    return visible(pair.partition(":")[2]).strip()


def _parse(model: type[Request], http: HttpRequest) -> Request:
    require_no_query(http)
    try:
        body = http.body.decode() if http.method == "POST" else ""
        pairs = parse_qsl(body, errors="strict", max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise RefusedError(Refusal.INVALID_REQUEST, "The body is not a form in UTF-8.") from None
    # Treat an empty JSON object as absent, as parse_qsl does with an empty value.
    fields = {name: visible(value) for name, value in pairs if value != "{}"}
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise invalid_request(error, "is not supported here. Leave it out") from None


def _status_and_number(error: RefusedError) -> tuple[int, int]:
    if error.reason == "invalid_phone_landline":
        return 403, 60205
    if isinstance(error, BlockedError) and all(b.target.startswith("+") for b in error.blocks):
        return 403, 60410
    return _STATUS_AND_NUMBER[error.code]


def _message(error: RefusedError) -> str:
    """Reword the details that name a part of Onetime's own API."""
    if error.code is Refusal.UNAUTHORIZED:
        return "The API key is missing, wrong or revoked. Give it to the client as its auth token."
    if error.code is Refusal.EXPIRED:
        return not_found().detail
    if error.reason == "invalid_phone_syntax":
        return f"{error.detail} In a form, a + is written %2B."
    if isinstance(error, BlockedError):
        return BlockedError(error.blocks).detail
    return error.detail


def _error(error: RefusedError) -> HttpResponse:
    status, number = _status_and_number(error)
    # With `type` and `title`, the Python client would raise another class of exception.
    body = {
        "code": number,
        "message": _message(error),
        "more_info": f"https://www.twilio.com/docs/errors/{number}",
        "status": status,
    }
    headers = {"Content-Type": "application/json"}
    if "retry_after" in error.fields:
        headers["Retry-After"] = str(error.fields["retry_after"])
    if status == 401:
        headers["WWW-Authenticate"] = 'Basic realm="Onetime"'
    return HttpResponse(status, json.dumps(body), headers)


TWILIO = Dialect(credential=_password, parse=_parse, render_refusal=_error)
