"""API Gateway's proxy event and response, reduced to what the endpoints use, and CORS."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from onetime.core.caller import is_allowed
from onetime.core.errors import Refusal, RefusedError

Event = Mapping[str, Any]


@dataclass(frozen=True)
class HttpRequest:
    event: Event

    @cached_property
    def headers(self) -> dict[str, str]:
        """By lower-case name. A REST API passes names on as the client spelt them."""
        return {name.lower(): value for name, value in _texts(self.event, "headers").items()}

    @property
    def method(self) -> str:
        return str(self.event["httpMethod"])

    @cached_property
    def body(self) -> bytes:
        text: str = self.event.get("body") or ""
        if self.event.get("isBase64Encoded"):
            return base64.b64decode(text)
        return text.encode(errors="surrogatepass")

    @property
    def query(self) -> dict[str, str]:
        return _texts(self.event, "queryStringParameters")

    @property
    def path_parameters(self) -> dict[str, str]:
        """The parameters, decoded: a REST API passes them on still percent-encoded."""
        return {name: unquote(text) for name, text in _texts(self.event, "pathParameters").items()}

    @property
    def context(self) -> Event:
        context: Event = self.event["requestContext"]
        return context


def _texts(event: Event, part: str) -> dict[str, str]:
    """Read a map of texts, replacing lone surrogates, which JSON allows and UTF-8 cannot encode."""
    texts = event.get(part) or {}
    return {name: text.encode(errors="replace").decode() for name, text in texts.items()}


@dataclass(frozen=True)
class HttpResponse:
    status: int
    body: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)

    def to_result(self, more_headers: Mapping[str, str]) -> dict[str, Any]:
        defaults = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
        headers = {**defaults, **more_headers, **self.headers}
        return {"statusCode": self.status, "headers": headers, "body": self.body}


def cors_headers(http: HttpRequest, public_url: str, allowed: tuple[str, ...]) -> dict[str, str]:
    """Return the headers that let an allowed page read the answer."""
    origin = http.headers.get("origin")
    if origin is None or not is_allowed(origin, public_url, allowed):
        return {"Vary": "Origin"}
    return {
        "Vary": "Origin",
        "Access-Control-Allow-Origin": origin,
        "Access-Control-Expose-Headers": "Retry-After",
    }


def refuse_foreign_pages(http: HttpRequest, cors: Mapping[str, str]) -> None:
    """Keeping a page from reading is not enough: it could have its visitors ask for messages.

    Native apps and backends send no Origin.
    """
    is_foreign = "origin" in http.headers and "Access-Control-Allow-Origin" not in cors
    if is_foreign and http.method not in ("GET", "HEAD"):
        detail = "Pages at this origin may not call the service. Add it to AllowedOrigins."
        raise RefusedError(Refusal.ORIGIN_NOT_ALLOWED, detail)
