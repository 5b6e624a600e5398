"""Pause or resume a campaign."""

from onetime import wiring
from onetime.core.caller import Caller
from onetime.redeem.campaigns import CampaignView, UpdateCampaign
from onetime.web.endpoint import endpoint


@endpoint(UpdateCampaign, admin=True)
def handler(request: UpdateCampaign, caller: Caller, campaign_id: str) -> CampaignView:
    return wiring.campaigns().update(campaign_id, request)
