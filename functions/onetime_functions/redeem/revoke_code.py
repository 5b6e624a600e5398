"""Stop a redeem code from being used again."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.redeem.campaigns import Campaigns, RevokeCode, Revoked
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.CAMPAIGNS))
def handler(request: RevokeCode, caller: Caller, *, campaigns: Campaigns) -> Revoked:
    return campaigns.revoke(request, caller)
