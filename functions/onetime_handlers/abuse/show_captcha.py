"""Show the captcha widget, for a WebView, a pop-up or a frame."""

from onetime import cold_start
from onetime.core.caller import Caller
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint
from onetime.web.http import HttpResponse
from onetime.web.pages.captcha import ShowCaptcha, captcha_page
from onetime.wiring.delivery import texts
from onetime.wiring.stack import settings


@cold_start.prepares(texts)
@endpoint(ShowCaptcha, access=ANYONE)
def handler(request: ShowCaptcha, caller: Caller) -> HttpResponse:
    return captcha_page(request, caller, settings(), texts())
