"""Sign up with an e-mail address. The password is chosen when confirming."""

from onetime import cold_start
from onetime.accounts.job_requests import AskForLink
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.core.models import Accepted
from onetime.web.access import anyone_or_key
from onetime.web.endpoint import endpoint
from onetime.wiring.addresses import warm_up_emails
from onetime.wiring.recovery import sign_up


@cold_start.prepares(sign_up, warm_up_emails)
@endpoint(
    AskForLink,
    access=anyone_or_key(Scope.ACCOUNTS),
    status=202,
    refusals=[
        Refusal.IDEMPOTENCY_CONFLICT,
        Refusal.SIGN_UP_CLOSED,
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
        Refusal.CAPTCHA_REQUIRED,
    ],
)
def handler(request: AskForLink, caller: Caller) -> Accepted:
    return sign_up().ask(request, caller)
