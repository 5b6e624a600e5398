"""Create an account, or invite its owner."""

from onetime import wiring
from onetime.accounts.account import AccountView
from onetime.accounts.admin import CreateAccount
from onetime.core.caller import Caller
from onetime.web.endpoint import endpoint


@endpoint(CreateAccount, status=201, admin=True)
def handler(request: CreateAccount, caller: Caller) -> AccountView:
    return wiring.account_admin().create(request, caller)
