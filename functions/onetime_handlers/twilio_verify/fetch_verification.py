"""Get a verification by its sid or its address, as Twilio Verify does."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.core.models import Request
from onetime.twilio_verify.resources import VerificationResource
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.web.twilio_dialect import TWILIO
from onetime.wiring.addresses import warm_up_phones
from onetime.wiring.twilio_verify import verifications


@cold_start.prepares(verifications, warm_up_phones)
@endpoint(access=key_with(Scope.CODES), dialect=TWILIO, refusals=[Refusal.INVALID_RECIPIENT])
def handler(request: Request, caller: Caller, service_sid: str, sid: str) -> VerificationResource:
    return verifications().fetch(service_sid, sid, caller)
