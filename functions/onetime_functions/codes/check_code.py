"""Check a code and get a signed proof."""

from onetime.codes.check import CheckCode, CodeChecker, Verified
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.core.tokens import warm_up_signing
from onetime.web.access import anyone_or_key
from onetime.web.endpoint import endpoint


@endpoint(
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
    warm_up=[warm_up_signing],
)
def handler(request: CheckCode, caller: Caller, *, checker: CodeChecker) -> Verified:
    return checker.check(request, caller)
