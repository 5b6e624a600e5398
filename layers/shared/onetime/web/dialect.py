"""How an API spells credentials, requests and refusals. The flows are the same in any dialect."""

from collections.abc import Callable

from onetime.core.components import component
from onetime.core.errors import RefusedError
from onetime.core.models import Request
from onetime.core.typed_text import visible
from onetime.web.callers import idempotency_key
from onetime.web.http import HttpRequest, HttpResponse
from onetime.web.parsing import parse
from onetime.web.problems import problem


@component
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
