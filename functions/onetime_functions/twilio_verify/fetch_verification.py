"""Get a verification by its sid or its address, as Twilio Verify does."""

from onetime.addresses.parsing import warm_up_phones
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.twilio_verify.dialect import TWILIO
from onetime.twilio_verify.forms import VerificationResource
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
    caller: Caller, service_sid: str, sid: str, *, verifications: Verifications
) -> VerificationResource:
    return verifications.fetch(service_sid, sid, caller)
