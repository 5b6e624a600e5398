"""The page that hosts the captcha widget, which cannot run in a native screen."""

from pydantic import Field

from onetime.core.caller import Caller
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import PageRequest
from onetime.core.origins import is_allowed, own_origin
from onetime.core.settings import Settings
from onetime.web.http import HttpResponse
from onetime.web.pages.page import page
from onetime.wording.texts import Texts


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
    # Any other page could collect tokens from its visitors, and spend them on abuse.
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
