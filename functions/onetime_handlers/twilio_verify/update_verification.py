"""Cancel a verification, or approve it by hand, as Twilio Verify does."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.twilio_verify.requests import UpdateVerification
from onetime.twilio_verify.resources import VerificationResource
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.web.twilio_dialect import TWILIO
from onetime.wiring.addresses import warm_up_phones
from onetime.wiring.twilio_verify import verifications


@cold_start.prepares(verifications, warm_up_phones)
@endpoint(
    UpdateVerification,
    access=key_with(Scope.CODES),
    dialect=TWILIO,
    refusals=[Refusal.INVALID_RECIPIENT],
)
def handler(
    request: UpdateVerification, caller: Caller, service_sid: str, sid: str
) -> VerificationResource:
    return verifications().end(service_sid, sid, request.status, caller)
