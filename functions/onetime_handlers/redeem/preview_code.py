"""Get the verdict that redeeming a code would get, and spend nothing."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.redeem.answers import Offer
from onetime.redeem.redeeming import Redeem
from onetime.web.endpoint import endpoint
from onetime.web.session_access import session_or_key
from onetime.wiring.redeeming import redeemer
from onetime.wiring.stack import warm_up_admin_key


@cold_start.prepares(redeemer, warm_up_admin_key)
@endpoint(
    Redeem,
    access=session_or_key(Scope.REDEEM),
    refusals=[Refusal.CODE_INVALID, Refusal.ALREADY_REDEEMED, Refusal.CAPTCHA_REQUIRED],
)
def handler(request: Redeem, caller: Caller) -> Offer:
    return redeemer().preview(request, caller)
