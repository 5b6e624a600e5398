"""Pause, resume, schedule or extend a campaign."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.redeem.campaigns import CampaignView, UpdateCampaign
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.redeem import campaigns


@cold_start.prepares(campaigns)
@endpoint(
    UpdateCampaign,
    access=key_with(Scope.CAMPAIGNS),
    refusals=[Refusal.TOO_GUESSABLE, Refusal.IDEMPOTENCY_CONFLICT],
)
def handler(request: UpdateCampaign, caller: Caller, campaign_id: str) -> CampaignView:
    return campaigns().update(campaign_id, request, caller)
