"""Show the page that every link opens. Loading it changes nothing."""

from onetime import cold_start
from onetime.core.caller import Caller
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import PageRequest
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint
from onetime.web.http import HttpResponse
from onetime.web.pages.link import link_page
from onetime.wiring.delivery import texts
from onetime.wiring.stack import policy, settings


@cold_start.prepares(texts, policy)
@endpoint(PageRequest, access=ANYONE)
def handler(request: PageRequest, caller: Caller, page: str = "verify-email") -> HttpResponse:
    # A mail program that escapes the link's # turns the token into part of the path.
    if not page.startswith("verify-email"):
        detail = "There is no such operation. Check the method and the path."
        raise RefusedError(Refusal.NOT_FOUND, detail)
    return link_page(caller, texts(), settings().app_name, policy().accounts)
