"""Get a campaign and its totals."""

from onetime import cold_start
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.redeem.campaigns import CampaignView
from onetime.web.access import BACKEND
from onetime.web.endpoint import endpoint
from onetime.wiring.redeem import campaigns


@cold_start.prepares(campaigns)
@endpoint(access=BACKEND)
def handler(request: Request, caller: Caller, campaign_id: str) -> CampaignView:
    return campaigns().get(campaign_id)
