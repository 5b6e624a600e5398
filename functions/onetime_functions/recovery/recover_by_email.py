"""Mail a link that resets the password."""

from onetime.accounts.recovery.requests import AccountRequests, RecoverByEmail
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
        Refusal.DESTINATION_NOT_ALLOWED,
        Refusal.CAPTCHA_REQUIRED,
    ],
)
def handler(request: RecoverByEmail, caller: Caller, *, requests: AccountRequests) -> Accepted:
    return requests.recover_by_email(request, caller)
