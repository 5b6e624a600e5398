"""Show the captcha widget, for a WebView, a pop-up or a frame."""

from onetime import wiring
from onetime.core.caller import Caller
from onetime.web.endpoint import endpoint
from onetime.web.http import HttpResponse
from onetime.web.pages.captcha import ShowCaptcha, captcha_page


@endpoint(ShowCaptcha)
def handler(request: ShowCaptcha, caller: Caller) -> HttpResponse:
    return captcha_page(request, caller, wiring.settings())
