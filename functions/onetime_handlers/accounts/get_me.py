"""Get the session's account."""

from onetime import cold_start
from onetime.accounts.sessions import SignedIn
from onetime.accounts.view import AccountView
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.web.endpoint import endpoint
from onetime.web.session_access import SESSION


@cold_start.prepares()
@endpoint(access=SESSION)
def handler(request: Request, caller: Caller[SignedIn]) -> AccountView:
    return AccountView.of(caller.principal.account)
