"""Give back a redemption's use, even if it was granted. To give up a hold, cancel it."""

from onetime.core.api_keys import Scope
from onetime.redeem.ledger import Redemption
from onetime.redeem.settling import Release, Settler
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.REDEEM))
def handler(request: Release, redemption_id: str, *, settler: Settler) -> Redemption:
    return settler.release(redemption_id, request)
