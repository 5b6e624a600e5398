"""Get the verdict that redeeming a code would get, and spend nothing."""

from onetime.accounts.login.sessions import session_or_key
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.redeem.ledger import Offer
from onetime.redeem.redeeming import Redeem, Redeemer
from onetime.web.endpoint import endpoint


@endpoint(
    access=session_or_key(Scope.REDEEM),
    refusals=[Refusal.CODE_INVALID, Refusal.ALREADY_REDEEMED, Refusal.CAPTCHA_REQUIRED],
)
def handler(request: Redeem, caller: Caller, *, redeemer: Redeemer) -> Offer:
    return redeemer.preview(request, caller)
