"""Get an account."""

from onetime import wiring
from onetime.accounts.account import AccountView
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.web.endpoint import endpoint


@endpoint(admin=True)
def handler(request: Request, caller: Caller, account_id: str) -> AccountView:
    return AccountView.of(wiring.account_admin().get(account_id))
