"""List the blocks, the empty allowances, the spent budgets and any surge."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.models import ListRequest
from onetime.support.blocking import BlockPage
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.blocks import blocking


@cold_start.prepares(blocking)
@endpoint(ListRequest, access=key_with(Scope.BLOCKS, Scope.SUPPORT, Scope.SURGE))
def handler(request: ListRequest, caller: Caller) -> BlockPage:
    return blocking().page(request)
