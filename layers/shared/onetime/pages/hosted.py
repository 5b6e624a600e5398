"""The pages that people see: the one behind every link, and the one that hosts the captcha."""

import json
import re
import secrets
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pydantic import Field

from onetime.core.caller import Caller, is_allowed, own_origin
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import MessageRequest, PageRequest
from onetime.core.policy import AccountPolicy
from onetime.core.settings import Settings
from onetime.web.http import HttpResponse
from onetime.wording.brands import Brand, Brands
from onetime.wording.layouts import fill


def page(
    name: str,
    brand: Brand,
    locale: str,
    texts: Mapping[str, str],
    data: object,
    allow: Mapping[str, str],
) -> HttpResponse:
    """Fill name.html's slots with texts. `data` reaches name.js as JSON in `data-page`."""
    nonce, logo = secrets.token_urlsafe(16), brand.logo.data_url if brand.logo else ""
    slots = {**texts, **brand.look(locale), "logo": logo, "nonce": nonce, "data": json.dumps(data)}
    return html_response(fill(_layout(name), slots), nonce, allow)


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
def _layout(name: str) -> str:
    """Join a page to the style sheet and to its script, since it loads nothing else."""
    html, style, script = (
        Path(__file__).with_name(file).read_text("utf-8")
        for file in (f"{name}.html", "page.css", f"{name}.js")
    )
    return html.replace("{{style}}", style).replace("{{script}}", script)


class ShowLinkPage(PageRequest):
    """Mail programs mangle links, so nothing here is refused. The link works in any look."""

    locale: str = Field("", description="The mail's language. Default: `Accept-Language`.")
    brand: str = Field("", description="The mail's brand.")


def link_page(
    request: ShowLinkPage, caller: Caller, brands: Brands, policy: AccountPolicy
) -> HttpResponse:
    # Where the link's # was escaped, its token trails the last parameter.
    wanted, named = (re.split(r"[^\w-]", text[:64])[0] for text in (request.locale, request.brand))
    brand = brands[named]
    locale = brand.texts.choose(filter(None, [wanted, *caller.locales]), "link_page")
    texts = brand.render("link_page", locale, count=policy.min_password_length)
    reasons = ("too_short", "too_long", "common", "repetitive", "login")
    weak = {reason: texts[f"password_{reason}"] for reason in reasons}
    said = ("working", "trouble", "too_often", "used_before", "earlier_password")
    data = {
        "weak": weak,
        "query": brand.query(wanted and locale),
        **{part: texts[part] for part in said},
    }
    return page("link", brand, locale, texts, data, {"connect-src": "'self'"})


class ShowCaptcha(MessageRequest, PageRequest):
    model_config = PageRequest.model_config

    action: str = Field(pattern=r"^[A-Za-z0-9_-]{1,32}$", description="From `CAPTCHA_REQUIRED`.")
    origin: str | None = Field(
        None,
        pattern=r"^[a-z-]+://[a-z0-9.-]+(:[0-9]+)?$",
        description="The origin of the page that opens or frames this one, if a * allows it.",
    )


def captcha_page(
    request: ShowCaptcha, caller: Caller, settings: Settings, brands: Brands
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
    brand = brands[caller.brand]
    locale = brand.texts.choose(caller.locales, "captcha_page")
    script = f"{settings.turnstile_url}/turnstile/v0/api.js?render=explicit&onload=showWidget"
    return page(
        "captcha",
        brand,
        locale,
        brand.render("captcha_page", locale),
        data={
            "siteKey": settings.turnstile_site_key,
            "action": request.action,
            "origins": origins,
            "widgetScript": script,
        },
        allow={"frame-src": settings.turnstile_url, "frame-ancestors": " ".join(origins)},
    )
