"""The page behind every link. It is the same for all: the token stays in the browser."""

from onetime.core.caller import Caller
from onetime.core.policy import AccountPolicy
from onetime.web.http import HttpResponse
from onetime.web.pages.page import page
from onetime.wording.texts import Texts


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
