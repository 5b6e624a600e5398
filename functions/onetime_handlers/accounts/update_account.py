"""Suspend or reinstate an account, or set its addresses."""

from onetime import wiring
from onetime.accounts.account import AccountView
from onetime.accounts.admin import UpdateAccount
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint


@endpoint(
    UpdateAccount,
    admin=True,
    refusals=[Refusal.LOGIN_TAKEN, Refusal.INVALID_RECIPIENT, Refusal.DESTINATION_NOT_ALLOWED],
)
def handler(request: UpdateAccount, caller: Caller, account_id: str) -> AccountView:
    return wiring.account_admin().update(account_id, request, caller)
