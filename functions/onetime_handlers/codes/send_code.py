"""Send a one-time code by SMS or e-mail."""

from onetime import wiring
from onetime.codes.send import CodeSent, SendCode
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint


@endpoint(
    SendCode,
    status=201,
    refusals=[
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
        Refusal.SEND_LIMIT_EXCEEDED,
        Refusal.DELIVERY_FAILED,
        Refusal.CAPTCHA_REQUIRED,
        Refusal.IDEMPOTENCY_CONFLICT,
    ],
)
def handler(request: SendCode, caller: Caller) -> CodeSent:
    return wiring.code_sender().send(request, caller)
