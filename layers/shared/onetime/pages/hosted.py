"""The pages that people see: the one behind every link, and the one that hosts the captcha."""

import json
import secrets
from collections.abc import Mapping
from functools import cache
from html import escape
from pathlib import Path
from string import Template

from pydantic import Field

from onetime.core.caller import Caller, is_allowed, own_origin
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import PageRequest
from onetime.core.policy import AccountPolicy
from onetime.core.settings import Settings
from onetime.web.http import HttpResponse
from onetime.wording.texts import Texts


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


def link_page(caller: Caller, wording: Texts, app_name: str, policy: AccountPolicy) -> HttpResponse:
    locale = wording.choose(caller.locales, "link_page")
    texts = wording.render("link_page", locale, app=app_name, count=policy.min_password_length)
    reasons = ("too_short", "too_long", "common", "repetitive", "login")
    weak = {reason: texts[f"password_{reason}"] for reason in reasons}
    said = ("working", "trouble", "too_often", "used_before", "earlier_password")
    return page(
        "link",
        texts={**texts, "locale": locale, "app_name": app_name},
        data={"weak": weak, **{part: texts[part] for part in said}},
        allow={"connect-src": "'self'"},
    )


class ShowCaptcha(PageRequest):
    action: str = Field(pattern=r"^[A-Za-z0-9_-]{1,32}$", description="From `CAPTCHA_REQUIRED`.")
    origin: str | None = Field(
        None,
        pattern=r"^[a-z-]+://[a-z0-9.-]+(:[0-9]+)?$",
        description="The origin of the page that opens or frames this one, if a * allows it.",
    )
    locale: str | None = Field(
        None, max_length=255, description="The page's language. Default: `Accept-Language`."
    )


def captcha_page(
    request: ShowCaptcha, caller: Caller, settings: Settings, wording: Texts
) -> HttpResponse:
    if not settings.turnstile_site_key:
        raise RefusedError(Refusal.NOT_FOUND, "This stack has no captcha, and never asks for one.")
    # Only allowed origins get tokens. Any other page could farm them from its visitors for abuse.
    origins = [
        own_origin(caller.public_url),
        *(o for o in settings.allowed_origins if "*" not in o),
    ]
    if request.origin:
        if not is_allowed(request.origin, caller.public_url, settings.allowed_origins):
            detail = "`origin` is not among the stack's AllowedOrigins."
            raise RefusedError(Refusal.ORIGIN_NOT_ALLOWED, detail)
        origins = [request.origin]
    locale = wording.choose(filter(None, [request.locale, *caller.locales]), "captcha_page")
    texts = wording.render("captcha_page", locale, app=settings.app_name)
    script = f"{settings.turnstile_url}/turnstile/v0/api.js?render=explicit&onload=showWidget"
    return page(
        "captcha",
        texts={**texts, "locale": locale, "app_name": settings.app_name},
        data={
            "siteKey": settings.turnstile_site_key,
            "action": request.action,
            "origins": origins,
            "widgetScript": script,
        },
        allow={"frame-src": settings.turnstile_url, "frame-ancestors": " ".join(origins)},
    )
