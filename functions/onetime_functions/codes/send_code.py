"""Send a one-time code by SMS, call, WhatsApp, KakaoTalk or e-mail."""

from onetime.codes.send import CodeSender, CodeSent, SendCode, warm_up_sending
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.access import anyone_or_key
from onetime.web.endpoint import endpoint


@endpoint(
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
    warm_up=[warm_up_sending],
)
def handler(request: SendCode, caller: Caller, *, sender: CodeSender) -> CodeSent:
    return sender.send(request, caller)
