"""End a hold, and give its use back. A redemption that has been granted stands."""

from onetime.core.api_keys import Scope
from onetime.core.errors import Refusal
from onetime.redeem.ledger import Redemption
from onetime.redeem.settling import Cancel, Settler
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.REDEEM), refusals=[Refusal.ALREADY_REDEEMED])
def handler(request: Cancel, redemption_id: str, *, settler: Settler) -> Redemption:
    return settler.cancel(redemption_id)
