"""Stop a redeem code from being used again."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.redeem.campaigns import RevokeCode, Revoked
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.redeem import campaigns


@cold_start.prepares(campaigns)
@endpoint(RevokeCode, access=key_with(Scope.CAMPAIGNS))
def handler(request: RevokeCode, caller: Caller) -> Revoked:
    return campaigns().revoke(request, caller)
