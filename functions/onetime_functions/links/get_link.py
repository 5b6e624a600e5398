"""See how a link for one of your own users stands."""

from onetime.core.api_keys import Scope
from onetime.core.clock import Clock
from onetime.links.store import LinkStore
from onetime.links.team_links import LinkStatus, link_status
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.LINKS))
def handler(link_id: str, *, links: LinkStore, clock: Clock) -> LinkStatus:
    return link_status(links, link_id, clock.now())
