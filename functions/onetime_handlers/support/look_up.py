"""Look up an address, a login or a redeem code, for support."""

from onetime import wiring
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.support.lookup import Findings, LookUp
from onetime.web.endpoint import endpoint


@endpoint(LookUp, admin=True, refusals=[Refusal.INVALID_RECIPIENT])
def handler(request: LookUp, caller: Caller) -> Findings:
    return wiring.lookup().look_up(request)
