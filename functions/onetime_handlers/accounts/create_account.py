"""Create an account, or invite its owner."""

from onetime import cold_start
from onetime.accounts.creating import CreateAccount
from onetime.accounts.view import AccountView
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.core.errors import Refusal
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.account_admin import account_creator
from onetime.wiring.addresses import warm_up_emails, warm_up_phones


@cold_start.prepares(account_creator, warm_up_emails, warm_up_phones)
@endpoint(
    CreateAccount,
    status=201,
    access=key_with(Scope.ACCOUNTS),
    refusals=[
        Refusal.LOGIN_TAKEN,
        Refusal.ALREADY_IMPORTED,
        Refusal.IDEMPOTENCY_CONFLICT,
        Refusal.WEAK_PASSWORD,
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
    ],
)
def handler(request: CreateAccount, caller: Caller[Backend]) -> AccountView:
    return account_creator().create(request, caller)
