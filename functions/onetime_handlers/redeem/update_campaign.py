"""Pause or resume a campaign."""

from onetime import cold_start
from onetime.core.caller import Caller
from onetime.redeem.campaigns import CampaignView, UpdateCampaign
from onetime.web.access import BACKEND
from onetime.web.endpoint import endpoint
from onetime.wiring.redeem import campaigns


@cold_start.prepares(campaigns)
@endpoint(UpdateCampaign, access=BACKEND)
def handler(request: UpdateCampaign, caller: Caller, campaign_id: str) -> CampaignView:
    return campaigns().update(campaign_id, request)
