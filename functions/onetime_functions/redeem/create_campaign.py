"""Create a campaign, with codes long enough for its size."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.redeem.campaigns import Campaigns, CampaignView, CreateCampaign
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    status=201,
    access=key_with(Scope.CAMPAIGNS),
    refusals=[Refusal.CAMPAIGN_EXISTS, Refusal.TOO_GUESSABLE, Refusal.IDEMPOTENCY_CONFLICT],
)
def handler(request: CreateCampaign, caller: Caller, *, campaigns: Campaigns) -> CampaignView:
    return campaigns.create(request, caller)
