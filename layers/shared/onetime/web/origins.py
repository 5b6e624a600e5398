"""Which web pages may call the API from a browser."""

from onetime.core.errors import Refusal, RefusedError
from onetime.core.origins import is_allowed
from onetime.web.http import HttpRequest


def cors_headers(http: HttpRequest, public_url: str, allowed: tuple[str, ...]) -> dict[str, str]:
    """Return the headers that let an allowed page read the answer.

    A foreign page is refused, not just kept from reading: otherwise it could have its visitors'
    browsers ask for messages. Native apps and backends send no Origin.
    """
    origin = http.headers.get("origin")
    if origin is None:
        return {"Vary": "Origin"}
    if is_allowed(origin, public_url, allowed):
        return {
            "Vary": "Origin",
            "Access-Control-Allow-Origin": origin,
            "Access-Control-Expose-Headers": "Retry-After",
        }
    if http.method in ("GET", "HEAD"):
        return {"Vary": "Origin"}
    detail = "Pages at this origin may not call the service. Add it to the stack's AllowedOrigins."
    raise RefusedError(Refusal.ORIGIN_NOT_ALLOWED, detail)
