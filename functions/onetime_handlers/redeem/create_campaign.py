"""Create a campaign, with codes long enough for its size."""

from onetime import wiring
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.redeem.campaigns import CampaignView, CreateCampaign
from onetime.web.endpoint import endpoint


@endpoint(
    CreateCampaign,
    status=201,
    admin=True,
    refusals=[Refusal.CAMPAIGN_EXISTS, Refusal.TOO_GUESSABLE],
)
def handler(request: CreateCampaign, caller: Caller) -> CampaignView:
    return wiring.campaigns().create(request)
