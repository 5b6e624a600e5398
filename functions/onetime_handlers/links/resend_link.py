"""Mail a new link to a sign-up or an invitation that is not yet confirmed."""

from onetime import wiring
from onetime.accounts.anonymous import AskForLink
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.core.models import Accepted
from onetime.web.endpoint import endpoint


@endpoint(
    AskForLink,
    status=202,
    refusals=[Refusal.INVALID_RECIPIENT, Refusal.DESTINATION_NOT_ALLOWED, Refusal.CAPTCHA_REQUIRED],
)
def handler(request: AskForLink, caller: Caller) -> Accepted:
    return wiring.anonymous_requests().resend_link(request, caller)
