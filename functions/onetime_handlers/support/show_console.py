"""Show the operator's console. The page holds no secret, and asks for a key."""

from onetime import cold_start
from onetime.core.caller import Caller
from onetime.core.models import PageRequest
from onetime.web.access import ANYONE
from onetime.web.console.page import console_page, sources
from onetime.web.endpoint import endpoint
from onetime.web.http import HttpResponse
from onetime.wiring.stack import settings


@cold_start.prepares(sources)
@endpoint(PageRequest, access=ANYONE)
def handler(request: PageRequest, caller: Caller) -> HttpResponse:
    return console_page(settings().app_name, caller.public_url)
