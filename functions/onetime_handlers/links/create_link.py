"""Mail a link for one of your own users."""

from onetime import wiring
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.links.team_links import CreateLink, LinkCreated
from onetime.web.endpoint import endpoint


@endpoint(
    CreateLink,
    status=202,
    admin=True,
    refusals=[
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
        Refusal.SEND_LIMIT_EXCEEDED,
        Refusal.IDEMPOTENCY_CONFLICT,
    ],
)
def handler(request: CreateLink, caller: Caller) -> LinkCreated:
    return wiring.team_links().create(request, caller)
