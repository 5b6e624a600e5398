"""Get the session's account."""

from onetime.accounts.login.sessions import SESSION, SignedIn
from onetime.accounts.shapes import AccountView
from onetime.core.caller import Caller
from onetime.web.endpoint import endpoint


@endpoint(access=SESSION)
def handler(caller: Caller[SignedIn]) -> AccountView:
    return AccountView.of(caller.principal.account)
