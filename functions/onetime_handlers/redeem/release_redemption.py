"""Give back a redemption's use, even if it was granted. To give up a hold, cancel it."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.redeem.answers import Redemption
from onetime.redeem.settling import Release
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.ledger import settler


@cold_start.prepares(settler)
@endpoint(Release, access=key_with(Scope.REDEEM))
def handler(request: Release, caller: Caller, redemption_id: str) -> Redemption:
    return settler().release(redemption_id, request)
