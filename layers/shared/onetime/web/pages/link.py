"""The page behind every link. It is the same for all: the token stays in the browser."""

from onetime.core.caller import Caller
from onetime.core.policy import AccountPolicy
from onetime.delivery.composer import Composer
from onetime.web.http import HttpResponse
from onetime.web.pages.page import page


def link_page(caller: Caller, composer: Composer, policy: AccountPolicy) -> HttpResponse:
    locale = composer.texts.choose(caller.locales)
    texts = composer.texts.render(
        "link_page", locale, app=composer.app_name, count=policy.min_password_length
    )
    weak = {reason: texts[f"password_{reason}"] for reason in ("common", "repetitive", "login")}
    return page(
        "link",
        texts={**texts, "locale": locale, "app_name": composer.app_name},
        data={"weak": weak, "length": texts["password_hint"], "trouble": texts["trouble"]},
        allow={"connect-src": "'self'"},
    )
