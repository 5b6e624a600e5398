"""Mail a link for one of your own users."""

from onetime.addresses.parsing import warm_up_emails
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.links.team_links import CreateLink, LinkCreated, TeamLinks
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    status=202,
    access=key_with(Scope.LINKS),
    refusals=[
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
        Refusal.SEND_LIMIT_EXCEEDED,
        Refusal.IDEMPOTENCY_CONFLICT,
    ],
    warm_up=[warm_up_emails],
)
def handler(request: CreateLink, caller: Caller, *, links: TeamLinks) -> LinkCreated:
    return links.create(request, caller)
