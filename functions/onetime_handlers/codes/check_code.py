"""Check a code and get a signed proof."""

from onetime import wiring
from onetime.codes.check import CheckCode, Verified
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint


@endpoint(
    CheckCode,
    refusals=[
        Refusal.WRONG_CODE,
        Refusal.SUPERSEDED,
        Refusal.ALREADY_USED,
        Refusal.EXPIRED,
        Refusal.ATTEMPTS_EXCEEDED,
        Refusal.CAPTCHA_REQUIRED,
        Refusal.IDEMPOTENCY_CONFLICT,
    ],
)
def handler(request: CheckCode, caller: Caller) -> Verified:
    return wiring.code_checker().check(request, caller)
