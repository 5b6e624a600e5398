"""Mail a link that resets the password."""

from onetime import wiring
from onetime.accounts.anonymous import RecoverByEmail
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.core.models import Accepted
from onetime.web.endpoint import endpoint


@endpoint(
    RecoverByEmail, status=202, refusals=[Refusal.DESTINATION_NOT_ALLOWED, Refusal.CAPTCHA_REQUIRED]
)
def handler(request: RecoverByEmail, caller: Caller) -> Accepted:
    return wiring.anonymous_requests().recover_by_email(request, caller)
