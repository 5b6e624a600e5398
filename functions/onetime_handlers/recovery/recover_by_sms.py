"""Text a temporary password, if the login and the phone number match."""

from onetime import wiring
from onetime.accounts.anonymous import RecoverBySms
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.core.models import Accepted
from onetime.web.endpoint import endpoint


@endpoint(
    RecoverBySms,
    status=202,
    refusals=[Refusal.INVALID_RECIPIENT, Refusal.DESTINATION_NOT_ALLOWED, Refusal.CAPTCHA_REQUIRED],
)
def handler(request: RecoverBySms, caller: Caller) -> Accepted:
    return wiring.anonymous_requests().recover_by_sms(request, caller)
