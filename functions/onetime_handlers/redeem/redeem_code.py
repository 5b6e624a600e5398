"""Redeem or hold a code, for a session's account or, with an API key, for a subject."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.redeem.answers import Redemption
from onetime.redeem.redeeming import Redeem
from onetime.web.endpoint import endpoint
from onetime.web.session_access import session_or_key
from onetime.wiring.redeeming import redeemer
from onetime.wiring.stack import warm_up_admin_key


@cold_start.prepares(redeemer, warm_up_admin_key)
@endpoint(
    Redeem,
    access=session_or_key(Scope.REDEEM),
    status=201,
    refusals=[
        Refusal.CODE_INVALID,
        Refusal.ALREADY_REDEEMED,
        Refusal.CAPTCHA_REQUIRED,
        Refusal.IDEMPOTENCY_CONFLICT,
    ],
)
def handler(request: Redeem, caller: Caller) -> Redemption:
    return redeemer().redeem(request, caller)
