"""Check a verification's code, as Twilio Verify does."""

from onetime.addresses.parsing import warm_up_phones
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.twilio_verify.dialect import TWILIO
from onetime.twilio_verify.forms import CheckResource, CheckVerification
from onetime.twilio_verify.verifications import Verifications
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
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
    warm_up=[warm_up_phones],
)
def handler(
    request: CheckVerification, caller: Caller, service_sid: str, *, verifications: Verifications
) -> CheckResource:
    return verifications.check(service_sid, request, caller)
