"""End a hold, and give its use back. A redemption that has been granted stands."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.redeem.answers import Redemption
from onetime.redeem.settling import Cancel
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.ledger import settler


@cold_start.prepares(settler)
@endpoint(Cancel, access=key_with(Scope.REDEEM), refusals=[Refusal.ALREADY_REDEEMED])
def handler(request: Cancel, caller: Caller, redemption_id: str) -> Redemption:
    return settler().cancel(redemption_id)
