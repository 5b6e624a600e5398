"""See how a link for one of your own users stands."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.links.status import LinkStatus, link_status
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.links import link_store
from onetime.wiring.stack import clock


@cold_start.prepares(link_store)
@endpoint(access=key_with(Scope.LINKS))
def handler(request: Request, caller: Caller, link_id: str) -> LinkStatus:
    return link_status(link_store(), link_id, clock().now())
