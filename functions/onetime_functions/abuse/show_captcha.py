"""Show the captcha widget, for a WebView, a pop-up or a frame."""

from onetime.core.caller import Caller
from onetime.core.settings import Settings
from onetime.pages.hosted import ShowCaptcha, captcha_page
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint
from onetime.web.http import HttpResponse
from onetime.wording.brands import Brands


@endpoint(access=ANYONE)
def handler(
    request: ShowCaptcha, caller: Caller, *, brands: Brands, stack: Settings
) -> HttpResponse:
    return captcha_page(request, caller, stack, brands)
