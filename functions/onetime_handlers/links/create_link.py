"""Mail a link for one of your own users."""

from onetime import wiring
from onetime.core.caller import Caller
from onetime.links.team_links import CreateLink, LinkCreated
from onetime.web.endpoint import endpoint


@endpoint(CreateLink, status=202, admin=True)
def handler(request: CreateLink, caller: Caller) -> LinkCreated:
    return wiring.team_links().create(request, caller)
