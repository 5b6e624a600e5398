"""Create an account, or invite its owner."""

from onetime.accounts.management.creating import AccountCreator, CreateAccount
from onetime.accounts.shapes import AccountView
from onetime.addresses.parsing import warm_up_emails, warm_up_phones
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.core.errors import Refusal
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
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
    warm_up=[warm_up_emails, warm_up_phones],
)
def handler(
    request: CreateAccount, caller: Caller[Backend], *, creator: AccountCreator
) -> AccountView:
    return creator.create(request, caller)
