"""The origins that a team has listed as its own."""

from fnmatch import fnmatchcase
from urllib.parse import urlsplit


def own_origin(public_url: str) -> str:
    parts = urlsplit(public_url)
    return f"{parts.scheme}://{parts.netloc}"


def is_allowed(origin: str, public_url: str, allowed: tuple[str, ...]) -> bool:
    return any(fnmatchcase(origin, pattern) for pattern in (own_origin(public_url), *allowed))
