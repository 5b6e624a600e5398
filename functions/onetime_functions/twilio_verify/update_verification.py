"""Cancel a verification, or approve it by hand, as Twilio Verify does."""

from onetime.addresses.parsing import warm_up_phones
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.twilio_verify.dialect import TWILIO
from onetime.twilio_verify.forms import UpdateVerification, VerificationResource
from onetime.twilio_verify.verifications import Verifications
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    access=key_with(Scope.CODES),
    dialect=TWILIO,
    refusals=[Refusal.INVALID_RECIPIENT],
    warm_up=[warm_up_phones],
)
def handler(
    request: UpdateVerification,
    caller: Caller,
    service_sid: str,
    sid: str,
    *,
    verifications: Verifications,
) -> VerificationResource:
    return verifications.end(service_sid, sid, request.status, caller)
