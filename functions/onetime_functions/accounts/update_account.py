"""Suspend or reinstate an account, or set its addresses and its phone login."""

from onetime.accounts.management.admin import AccountAdmin, UpdateAccount
from onetime.accounts.shapes import AccountView
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.core.errors import Refusal
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    access=key_with(Scope.ACCOUNTS),
    refusals=[
        Refusal.IDEMPOTENCY_CONFLICT,
        Refusal.LOGIN_TAKEN,
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
    ],
)
def handler(
    request: UpdateAccount, caller: Caller[Backend], account_id: str, *, admin: AccountAdmin
) -> AccountView:
    return admin.update(account_id, request, caller)
