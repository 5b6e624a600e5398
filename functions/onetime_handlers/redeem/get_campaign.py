"""Get a campaign and its totals."""

from onetime import wiring
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.redeem.campaigns import CampaignView
from onetime.web.endpoint import endpoint


@endpoint(admin=True)
def handler(request: Request, caller: Caller, campaign_id: str) -> CampaignView:
    return wiring.campaigns().get(campaign_id)
