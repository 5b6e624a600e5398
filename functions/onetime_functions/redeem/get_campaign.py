"""Get a campaign and its totals."""

from onetime.core.api_keys import Scope
from onetime.redeem.campaigns import Campaigns, CampaignView
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.CAMPAIGNS, Scope.SUPPORT))
def handler(campaign_id: str, *, campaigns: Campaigns) -> CampaignView:
    return campaigns.get(campaign_id)
