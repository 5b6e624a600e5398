"""Stop a redeem code from being used again."""

from onetime import wiring
from onetime.core.caller import Caller
from onetime.redeem.campaigns import RevokeCode, Revoked
from onetime.web.endpoint import endpoint


@endpoint(RevokeCode, admin=True)
def handler(request: RevokeCode, caller: Caller) -> Revoked:
    return wiring.campaigns().revoke(request)
