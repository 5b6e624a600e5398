"""Get the session's account."""

from onetime import wiring
from onetime.accounts.account import AccountView
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.web.endpoint import endpoint


@endpoint()
def handler(request: Request, caller: Caller) -> AccountView:
    return AccountView.of(wiring.sessions().authenticate(caller))
