"""List the campaigns, with their totals."""

from onetime.core.api_keys import Scope
from onetime.core.models import ListRequest
from onetime.redeem.campaigns import CampaignList, Campaigns
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.CAMPAIGNS, Scope.SUPPORT))
def handler(request: ListRequest, *, campaigns: Campaigns) -> CampaignList:
    return campaigns.page(request)
