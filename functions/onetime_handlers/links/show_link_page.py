"""Show the page that every link opens. Loading it changes nothing."""

from onetime import wiring
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.web.endpoint import endpoint
from onetime.web.http import HttpResponse
from onetime.web.pages.link import link_page


@endpoint()
def handler(request: Request, caller: Caller) -> HttpResponse:
    return link_page(caller, wiring.composer(), wiring.policy().accounts)
