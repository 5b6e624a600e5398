"""List the campaigns, with their totals."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.models import ListRequest
from onetime.redeem.campaigns import CampaignList, Campaigns
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(ListRequest, access=key_with(Scope.CAMPAIGNS, Scope.SUPPORT))
def handler(request: ListRequest, caller: Caller, *, campaigns: Campaigns) -> CampaignList:
    return campaigns.page(request)
