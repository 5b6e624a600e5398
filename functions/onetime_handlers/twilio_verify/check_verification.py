"""Check a verification's code, as Twilio Verify does."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.twilio_verify.requests import CheckVerification
from onetime.twilio_verify.resources import CheckResource
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.web.twilio_dialect import TWILIO
from onetime.wiring.addresses import warm_up_phones
from onetime.wiring.twilio_verify import verifications


@cold_start.prepares(verifications, warm_up_phones)
@endpoint(
    CheckVerification,
    access=key_with(Scope.CODES),
    dialect=TWILIO,
    refusals=[
        Refusal.INVALID_RECIPIENT,
        Refusal.WRONG_CODE,
        Refusal.SUPERSEDED,
        Refusal.ALREADY_USED,
        Refusal.EXPIRED,
        Refusal.ATTEMPTS_EXCEEDED,
    ],
)
def handler(request: CheckVerification, caller: Caller, service_sid: str) -> CheckResource:
    return verifications().check(service_sid, request, caller)
