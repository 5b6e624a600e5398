"""Check a code and get a signed proof."""

from onetime import cold_start
from onetime.codes.check import CheckCode, Verified
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.access import anyone_or_key
from onetime.web.endpoint import endpoint
from onetime.wiring.checking import code_checker
from onetime.wiring.stack import warm_up_admin_key
from onetime.wiring.tokens import warm_up_signing


@cold_start.prepares(code_checker, warm_up_signing, warm_up_admin_key)
@endpoint(
    CheckCode,
    access=anyone_or_key(Scope.CODES),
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
    return code_checker().check(request, caller)
