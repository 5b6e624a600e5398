"""Mail a link to a new address. The old one stays until it is confirmed."""

from onetime import wiring
from onetime.accounts.self_service import ChangeEmail
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.core.models import Accepted
from onetime.web.endpoint import endpoint


@endpoint(
    ChangeEmail,
    status=202,
    refusals=[
        Refusal.INVALID_CREDENTIALS,
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
        Refusal.CAPTCHA_REQUIRED,
    ],
)
def handler(request: ChangeEmail, caller: Caller) -> Accepted:
    return wiring.self_service().change_email(request, caller)
