"""Pause, resume, schedule or extend a campaign."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.redeem.campaigns import Campaigns, CampaignView, UpdateCampaign
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    access=key_with(Scope.CAMPAIGNS), refusals=[Refusal.TOO_GUESSABLE, Refusal.IDEMPOTENCY_CONFLICT]
)
def handler(
    request: UpdateCampaign, caller: Caller, campaign_id: str, *, campaigns: Campaigns
) -> CampaignView:
    return campaigns.update(campaign_id, request, caller)
