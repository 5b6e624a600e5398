"""End an account's password, sessions and links, and put its settled addresses back."""

from onetime import cold_start
from onetime.accounts.admin import SecureAccount
from onetime.accounts.view import AccountView
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.core.errors import Refusal
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.account_admin import account_admin


@cold_start.prepares(account_admin)
@endpoint(
    SecureAccount,
    access=key_with(Scope.ACCOUNTS),
    refusals=[Refusal.IDEMPOTENCY_CONFLICT, Refusal.LOGIN_TAKEN, Refusal.DESTINATION_NOT_ALLOWED],
)
def handler(request: SecureAccount, caller: Caller[Backend], account_id: str) -> AccountView:
    return account_admin().secure(account_id, request, caller)
