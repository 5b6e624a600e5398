"""Send a one-time code by SMS, call, WhatsApp or e-mail."""

from onetime import cold_start
from onetime.codes.send import CodeSent, SendCode
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.access import anyone_or_key
from onetime.web.endpoint import endpoint
from onetime.wiring.sending import code_sender, warm_up_sending
from onetime.wiring.stack import warm_up_admin_key


@cold_start.prepares(code_sender, warm_up_sending, warm_up_admin_key)
@endpoint(
    SendCode,
    access=anyone_or_key(Scope.CODES),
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
    return code_sender().send(request, caller)
