"""Serves an HTML file from this folder, under a policy that allows only what the page needs."""

import json
import secrets
from collections.abc import Mapping
from functools import cache
from html import escape
from pathlib import Path
from string import Template

from onetime.web.http import HttpResponse


def page(
    name: str, *, texts: Mapping[str, str], data: Mapping[str, object], allow: Mapping[str, str]
) -> HttpResponse:
    """Fill `$name` slots with escaped texts. `data` reaches name.js as JSON in `data-page`."""
    nonce = secrets.token_urlsafe(16)
    slots = {slot: escape(text) for slot, text in {**texts, "data": json.dumps(data)}.items()}
    body = Template(_read(f"{name}.html")).substitute(
        slots, nonce=nonce, style=_read("page.css"), script=_read(f"{name}.js")
    )
    return html_response(body, nonce, allow)


def html_response(body: str, nonce: str, allow: Mapping[str, str]) -> HttpResponse:
    """Only scripts and styles that carry the nonce take effect. `allow` adds or replaces rules."""
    policy = {
        "default-src": "'none'",
        "script-src": f"'nonce-{nonce}'",
        "style-src": f"'nonce-{nonce}'",
        "img-src": "data:",
        "base-uri": "'none'",
        "form-action": "'none'",
        "frame-ancestors": "'none'",
        **allow,
    }
    headers = {
        "Content-Type": "text/html; charset=utf-8",
        "Content-Security-Policy": "; ".join(f"{rule} {value}" for rule, value in policy.items()),
        "Referrer-Policy": "no-referrer",
    }
    if "frame-ancestors" not in allow:
        headers["X-Frame-Options"] = "DENY"
    return HttpResponse(200, body, headers)


@cache
def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")
