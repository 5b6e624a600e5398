"""Redeem a code, for a session's account or, with the admin key, for a subject."""

from onetime import wiring
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.redeem.redeeming import Redeem, Redemption
from onetime.web.endpoint import endpoint


@endpoint(
    Redeem,
    status=201,
    refusals=[
        Refusal.CODE_INVALID,
        Refusal.ALREADY_REDEEMED,
        Refusal.CAPTCHA_REQUIRED,
        Refusal.IDEMPOTENCY_CONFLICT,
    ],
)
def handler(request: Redeem, caller: Caller) -> Redemption:
    account_id = None if caller.is_backend else wiring.sessions().authenticate(caller).id
    return wiring.redeemer().redeem(request, caller, account_id)
