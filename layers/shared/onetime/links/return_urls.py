"""Where the link page may offer to send a person. Anywhere else would be an open redirect."""

import re

from onetime.core.errors import Refusal, RefusedError
from onetime.core.origins import is_allowed

# Far stricter than a browser, so that the two cannot disagree about the host.
_URL = re.compile(
    r"(?P<scheme>[a-z][a-z0-9.+-]*)://(?P<host>[a-z0-9._-]*)(?P<port>:[0-9]{1,5})?"
    r"([/?#][^\s\\\x00-\x1f\x7f-\x9f]*)?",
    re.IGNORECASE | re.ASCII,
)
_DEFAULT_PORTS = {"https": ":443", "http": ":80"}
_RUN_IN_THE_PAGE = ("javascript", "vbscript", "data", "blob", "file")


def require_returnable(url: str, public_url: str, allowed: tuple[str, ...]) -> None:
    parts = _URL.fullmatch(url)
    scheme = parts["scheme"].lower() if parts else ""
    is_web = scheme in _DEFAULT_PORTS
    if not parts or scheme in _RUN_IN_THE_PAGE or (is_web and not parts["host"]):
        detail = "`return_url` must be like https://shop.example/a, with no space, \\ or user name."
        raise RefusedError(Refusal.INVALID_REQUEST, detail)
    port = "" if parts["port"] in (None, _DEFAULT_PORTS.get(scheme)) else parts["port"]
    origin = f"{scheme}://{parts['host'].lower()}{port}"
    # A bare * stands for any web page, and not for any app on the phone.
    listed = tuple(entry for entry in allowed if is_web or entry.startswith(f"{scheme}://"))
    if not is_allowed(origin, public_url, listed):
        entry = origin if is_web else f"{scheme}://*"
        detail = f"`return_url` leads outside the stack's AllowedOrigins. Add {entry} there."
        raise RefusedError(Refusal.INVALID_REQUEST, detail)
