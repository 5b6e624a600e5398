"""Show the operator's console. The page holds no secret, and asks for a key."""

from onetime.console.page import console_page, sources
from onetime.core.caller import Caller
from onetime.core.models import PageRequest
from onetime.core.settings import Settings
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint
from onetime.web.http import HttpResponse


@endpoint(access=ANYONE, warm_up=[sources])
def handler(request: PageRequest, caller: Caller, *, stack: Settings) -> HttpResponse:
    return console_page(stack, caller.public_url)
