"""Text a temporary password, if the login and the phone number match."""

from onetime import cold_start
from onetime.accounts.recover_by_sms import RecoverBySms
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.core.models import Accepted
from onetime.web.access import anyone_or_key
from onetime.web.endpoint import endpoint
from onetime.wiring.addresses import warm_up_phones
from onetime.wiring.recovery import sms_recovery


@cold_start.prepares(sms_recovery, warm_up_phones)
@endpoint(
    RecoverBySms,
    access=anyone_or_key(Scope.ACCOUNTS),
    status=202,
    refusals=[
        Refusal.IDEMPOTENCY_CONFLICT,
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
        Refusal.CAPTCHA_REQUIRED,
    ],
)
def handler(request: RecoverBySms, caller: Caller) -> Accepted:
    return sms_recovery().ask(request, caller)
