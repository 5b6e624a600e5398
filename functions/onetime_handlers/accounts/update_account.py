"""Suspend or reinstate an account, or set its addresses and its phone login."""

from onetime import cold_start
from onetime.accounts.admin import UpdateAccount
from onetime.accounts.view import AccountView
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.core.errors import Refusal
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.account_admin import account_admin


@cold_start.prepares(account_admin)
@endpoint(
    UpdateAccount,
    access=key_with(Scope.ACCOUNTS),
    refusals=[
        Refusal.IDEMPOTENCY_CONFLICT,
        Refusal.LOGIN_TAKEN,
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
    ],
)
def handler(request: UpdateAccount, caller: Caller[Backend], account_id: str) -> AccountView:
    return account_admin().update(account_id, request, caller)
