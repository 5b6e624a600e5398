"""Start a verification, or resend its code, as Twilio Verify does."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.twilio_verify.requests import StartVerification
from onetime.twilio_verify.resources import VerificationResource
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.web.twilio_dialect import TWILIO
from onetime.wiring.sending import warm_up_sending
from onetime.wiring.twilio_starting import verification_starter


@cold_start.prepares(verification_starter, warm_up_sending)
@endpoint(
    StartVerification,
    status=201,
    access=key_with(Scope.CODES),
    dialect=TWILIO,
    refusals=[
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
        Refusal.SEND_LIMIT_EXCEEDED,
        Refusal.DELIVERY_FAILED,
    ],
)
def handler(request: StartVerification, caller: Caller, service_sid: str) -> VerificationResource:
    return verification_starter().start(service_sid, request, caller)
