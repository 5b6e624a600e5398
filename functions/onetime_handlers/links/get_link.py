"""See how a link for one of your own users stands."""

from onetime import cold_start
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.links.status import LinkStatus, link_status
from onetime.web.access import BACKEND
from onetime.web.endpoint import endpoint
from onetime.wiring.links import link_store
from onetime.wiring.stack import clock


@cold_start.prepares(link_store)
@endpoint(access=BACKEND)
def handler(request: Request, caller: Caller, link_id: str) -> LinkStatus:
    return link_status(link_store(), link_id, clock().now())
