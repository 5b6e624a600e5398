"""End an account's password, sessions and links, and put its settled addresses back."""

from onetime.accounts.management.admin import AccountAdmin, SecureAccount
from onetime.accounts.shapes import AccountView
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.core.errors import Refusal
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    access=key_with(Scope.ACCOUNTS),
    refusals=[Refusal.IDEMPOTENCY_CONFLICT, Refusal.LOGIN_TAKEN, Refusal.DESTINATION_NOT_ALLOWED],
)
def handler(
    request: SecureAccount, caller: Caller[Backend], account_id: str, *, admin: AccountAdmin
) -> AccountView:
    return admin.secure(account_id, request, caller)
