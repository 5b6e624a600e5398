"""Grant a held redemption. A repeat grants nothing more."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.redeem.answers import Redemption
from onetime.redeem.settling import Commit
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.ledger import settler


@cold_start.prepares(settler)
@endpoint(
    Commit,
    access=key_with(Scope.REDEEM),
    refusals=[Refusal.EXPIRED, Refusal.ALREADY_REDEEMED, Refusal.IDEMPOTENCY_CONFLICT],
)
def handler(request: Commit, caller: Caller, redemption_id: str) -> Redemption:
    return settler().commit(redemption_id, request, caller)
