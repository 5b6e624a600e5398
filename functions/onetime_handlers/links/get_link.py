"""See how a link for one of your own users stands."""

from onetime import wiring
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.links.team_links import LinkStatus, link_status
from onetime.web.endpoint import endpoint


@endpoint(admin=True)
def handler(request: Request, caller: Caller, link_id: str) -> LinkStatus:
    return link_status(wiring.link_store(), link_id, wiring.clock().now())
