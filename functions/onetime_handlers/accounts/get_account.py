"""Get an account."""

from onetime import cold_start
from onetime.accounts.view import AccountView
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.account_admin import account_admin


@cold_start.prepares(account_admin)
@endpoint(access=key_with(Scope.ACCOUNTS))
def handler(request: Request, caller: Caller, account_id: str) -> AccountView:
    return AccountView.of(account_admin().get(account_id))
