"""Issue up to 1,000 codes. Send an Idempotency-Key, so that a retry gets the same ones."""

from onetime import wiring
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.redeem.issuing import IssueCodes, NewCodes
from onetime.web.endpoint import endpoint


@endpoint(
    IssueCodes,
    status=201,
    admin=True,
    refusals=[
        Refusal.CAMPAIGN_FULL,
        Refusal.CODE_SPACE_EXHAUSTED,
        Refusal.EXPIRED,
        Refusal.IDEMPOTENCY_CONFLICT,
    ],
)
def handler(request: IssueCodes, caller: Caller, campaign_id: str) -> NewCodes:
    return wiring.code_issuer().issue(campaign_id, request, caller)
