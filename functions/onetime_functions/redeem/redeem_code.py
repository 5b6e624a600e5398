"""Redeem or hold a code, for a session's account or, with an API key, for a subject."""

from onetime.accounts.login.sessions import session_or_key
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.redeem.ledger import Redemption
from onetime.redeem.redeeming import Redeem, Redeemer
from onetime.web.endpoint import endpoint


@endpoint(
    access=session_or_key(Scope.REDEEM),
    status=201,
    refusals=[
        Refusal.CODE_INVALID,
        Refusal.ALREADY_REDEEMED,
        Refusal.CAPTCHA_REQUIRED,
        Refusal.IDEMPOTENCY_CONFLICT,
    ],
)
def handler(request: Redeem, caller: Caller, *, redeemer: Redeemer) -> Redemption:
    return redeemer.redeem(request, caller)
