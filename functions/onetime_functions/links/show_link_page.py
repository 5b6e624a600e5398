"""Show the page that every link opens. Loading it changes nothing."""

from onetime.core.caller import Caller
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import PageRequest
from onetime.core.policy import Policy
from onetime.core.settings import Settings
from onetime.pages.hosted import link_page
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint
from onetime.web.http import HttpResponse
from onetime.wording.texts import Texts


@endpoint(PageRequest, access=ANYONE)
def handler(
    request: PageRequest,
    caller: Caller,
    page: str = "verify-email",
    *,
    texts: Texts,
    policy: Policy,
    stack: Settings,
) -> HttpResponse:
    # A mail program that escapes the link's # turns the token into part of the path.
    if not page.startswith("verify-email"):
        detail = "There is no such operation. Check the method and the path."
        raise RefusedError(Refusal.NOT_FOUND, detail)
    return link_page(caller, texts, stack.app_name, policy.accounts)
