"""Issue up to 1,000 codes. Send an Idempotency-Key, so that a retry gets the same ones."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.redeem.issuing import CodeIssuer, IssueCodes, NewCodes
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    status=201,
    access=key_with(Scope.CAMPAIGNS),
    refusals=[
        Refusal.CAMPAIGN_FULL,
        Refusal.CODE_SPACE_EXHAUSTED,
        Refusal.CODE_TAKEN,
        Refusal.TOO_GUESSABLE,
        Refusal.EXPIRED,
        Refusal.IDEMPOTENCY_CONFLICT,
    ],
)
def handler(
    request: IssueCodes, caller: Caller, campaign_id: str, *, issuer: CodeIssuer
) -> NewCodes:
    return issuer.issue(campaign_id, request, caller)
