"""Mail a link for one of your own users."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.links.team_links import CreateLink, LinkCreated
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.addresses import warm_up_emails
from onetime.wiring.team_links import team_links


@cold_start.prepares(team_links, warm_up_emails)
@endpoint(
    CreateLink,
    status=202,
    access=key_with(Scope.LINKS),
    refusals=[
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
        Refusal.SEND_LIMIT_EXCEEDED,
        Refusal.IDEMPOTENCY_CONFLICT,
    ],
)
def handler(request: CreateLink, caller: Caller) -> LinkCreated:
    return team_links().create(request, caller)
