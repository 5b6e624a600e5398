"""Grant a held redemption. A repeat grants nothing more."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.redeem.ledger import Redemption
from onetime.redeem.settling import Commit, Settler
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    access=key_with(Scope.REDEEM),
    refusals=[Refusal.EXPIRED, Refusal.ALREADY_REDEEMED, Refusal.IDEMPOTENCY_CONFLICT],
)
def handler(request: Commit, caller: Caller, redemption_id: str, *, settler: Settler) -> Redemption:
    return settler.commit(redemption_id, request, caller)
