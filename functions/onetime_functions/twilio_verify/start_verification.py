"""Start a verification, or resend its code, as Twilio Verify does."""

from onetime.codes.send import warm_up_sending
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.twilio_verify.dialect import TWILIO
from onetime.twilio_verify.forms import StartVerification, VerificationResource
from onetime.twilio_verify.verifications import VerificationStarter
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    status=201,
    access=key_with(Scope.CODES),
    dialect=TWILIO,
    refusals=[
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
        Refusal.SEND_LIMIT_EXCEEDED,
        Refusal.DELIVERY_FAILED,
    ],
    warm_up=[warm_up_sending],
)
def handler(
    request: StartVerification, caller: Caller, service_sid: str, *, starter: VerificationStarter
) -> VerificationResource:
    return starter.start(service_sid, request, caller)
