"""Create an account, or invite its owner."""

from onetime import wiring
from onetime.accounts.account import AccountView
from onetime.accounts.admin import CreateAccount
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint


@endpoint(
    CreateAccount,
    status=201,
    admin=True,
    refusals=[
        Refusal.LOGIN_TAKEN,
        Refusal.WEAK_PASSWORD,
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
    ],
)
def handler(request: CreateAccount, caller: Caller) -> AccountView:
    return wiring.account_admin().create(request, caller)
