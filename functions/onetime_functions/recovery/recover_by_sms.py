"""Text a temporary password, if the login and the phone number match."""

from onetime.accounts.recovery.requests import AccountRequests, RecoverBySms
from onetime.addresses.parsing import warm_up_phones
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.core.models import Accepted
from onetime.web.access import anyone_or_key
from onetime.web.endpoint import endpoint


@endpoint(
    access=anyone_or_key(Scope.ACCOUNTS),
    status=202,
    refusals=[
        Refusal.IDEMPOTENCY_CONFLICT,
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
        Refusal.CAPTCHA_REQUIRED,
    ],
    warm_up=[warm_up_phones],
)
def handler(request: RecoverBySms, caller: Caller, *, requests: AccountRequests) -> Accepted:
    return requests.recover_by_sms(request, caller)
