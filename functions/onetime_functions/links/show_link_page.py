"""Show the page that every link opens. Loading it changes nothing."""

from onetime.core.caller import Caller
from onetime.core.errors import Refusal, RefusedError
from onetime.core.policy import AccountPolicy
from onetime.pages.hosted import ShowLinkPage, link_page
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint
from onetime.web.http import HttpResponse
from onetime.wording.brands import Brands


@endpoint(access=ANYONE)
def handler(
    request: ShowLinkPage,
    caller: Caller,
    page: str = "verify-email",
    *,
    brands: Brands,
    policy: AccountPolicy,
) -> HttpResponse:
    # A mail program that escapes the link's # turns the token into part of the path.
    if not page.startswith("verify-email"):
        detail = "There is no such operation. Check the method and the path."
        raise RefusedError(Refusal.NOT_FOUND, detail)
    return link_page(request, caller, brands, policy)
