"""List the campaigns, with their totals."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.models import ListRequest
from onetime.redeem.campaigns import CampaignList
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.redeem import campaigns


@cold_start.prepares(campaigns)
@endpoint(ListRequest, access=key_with(Scope.CAMPAIGNS, Scope.SUPPORT))
def handler(request: ListRequest, caller: Caller) -> CampaignList:
    return campaigns().page(request)
