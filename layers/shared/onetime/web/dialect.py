"""Dialects say how an API writes credentials, requests and refusals. Onetime's own is `JSON`.

A request that cannot be read is refused with the field's name, and never with its value.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails, from_json

from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Callback, Request
from onetime.core.typed_text import visible
from onetime.web.callers import idempotency_key
from onetime.web.http import HttpRequest, HttpResponse
from onetime.web.problems import problem

_MOST_FAULTS = 5
_NOT_IN_THE_QUERY = "is not a query parameter of this operation"

RequestT = TypeVar("RequestT", bound=Request)


def parse(model: type[RequestT], http: HttpRequest) -> RequestT:
    body, has_no_body = http.body, http.method in ("GET", "HEAD", "DELETE")
    try:
        if has_no_body:
            return model.model_validate(without_invisibles(http.query), strict=False)
        require_no_query(http)
        if not body.strip() and not model.needs_a_body:
            return model()
        if not body.strip():
            raise RefusedError(Refusal.INVALID_REQUEST, "The body is empty. Send a JSON object.")
        return model.model_validate_json(_cleaned(body.removeprefix(b"\xef\xbb\xbf"), model))
    except ValidationError as error:
        unknown = _NOT_IN_THE_QUERY if has_no_body else "is not a field of this request"
        raise invalid_request(error, unknown) from None


def require_no_query(http: HttpRequest) -> None:
    if faults := [f"`{name[:40]}` {_NOT_IN_THE_QUERY}." for name in http.query]:
        raise RefusedError(Refusal.INVALID_REQUEST, " ".join(faults[:_MOST_FAULTS]))


def invalid_request(error: ValidationError, unknown: str) -> RefusedError:
    faults = error.errors(include_url=False, include_input=False)[:_MOST_FAULTS]
    return RefusedError(Refusal.INVALID_REQUEST, " ".join(_describe(f, unknown) for f in faults))


def without_invisibles(value: Any) -> Any:
    """Drop invisible characters from a text, or from every text inside a list or a dict."""
    match value:
        case str():
            return visible(value)
        case list():
            return list(map(without_invisibles, value))
        case dict():
            return {name: without_invisibles(inner) for name, inner in value.items()}
    return value


def _cleaned(body: bytes, model: type[Request]) -> bytes:
    if body.isascii() and b"\\u" not in body:
        return body
    try:
        fields = from_json(body)
    except ValueError:
        return body  # Validation will report the bad JSON.
    if not isinstance(fields, dict):
        return body
    cleaned = {n: v if n in model.as_typed else without_invisibles(v) for n, v in fields.items()}
    return json.dumps(cleaned).encode()


def _describe(fault: ErrorDetails, unknown: str) -> str:
    field = ".".join(str(step)[:40] for step in fault["loc"])
    match fault["type"]:
        case "json_invalid":
            return f"The body is not valid JSON: {fault['ctx']['error']}."
        case "model_type" if not field:
            return "The body must be a JSON object."
        case "missing":
            return f"`{field}` is required."
        case "extra_forbidden":
            return f"`{field}` {unknown}."
        case "string_type":
            return f"`{field}` must be a string: send it in quotes."
    message = fault["msg"].removeprefix("Value error, ")
    return f"`{field}`: {message}." if field else f"{message}."


@dataclass(frozen=True)
class Dialect:
    credential: Callable[[HttpRequest], str]
    """Returns the key or token that was presented, or an empty text."""
    parse: Callable[[type[Request], HttpRequest], Request]
    render_refusal: Callable[[RefusedError], HttpResponse]
    idempotency_key: Callable[[HttpRequest], str | None] = lambda _: None


def _bearer(http: HttpRequest) -> str:
    scheme, _, credential = http.headers.get("authorization", "").partition(" ")
    return visible(credential).strip() if scheme.lower() == "bearer" else ""


JSON = Dialect(
    credential=_bearer, parse=parse, render_refusal=problem, idempotency_key=idempotency_key
)
CALLBACK = Dialect(
    credential=lambda _: "",
    parse=lambda _, http: Callback(body=http.body, headers=dict(http.headers)),
    render_refusal=problem,
)
