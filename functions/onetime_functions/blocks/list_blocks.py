"""List the blocks, the empty allowances, the spent budgets and any surge."""

from onetime.core.api_keys import Scope
from onetime.core.models import ListRequest
from onetime.support.blocking import Blocking, BlockPage
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.BLOCKS, Scope.SUPPORT, Scope.SURGE))
def handler(request: ListRequest, *, blocking: Blocking) -> BlockPage:
    return blocking.page(request)
