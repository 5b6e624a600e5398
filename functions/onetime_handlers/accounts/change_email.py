"""Mail a link to a new address. The old one stays until it is confirmed."""

from onetime import cold_start
from onetime.accounts.self_service import ChangeEmail
from onetime.accounts.sessions import SignedIn
from onetime.authenticators.judge import CODE_REFUSALS
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.core.models import Accepted
from onetime.web.endpoint import endpoint
from onetime.web.session_access import SESSION
from onetime.wiring.addresses import warm_up_emails
from onetime.wiring.self_service import self_service


@cold_start.prepares(self_service, warm_up_emails)
@endpoint(
    ChangeEmail,
    access=SESSION,
    status=202,
    refusals=[
        Refusal.INVALID_CREDENTIALS,
        Refusal.PROOF_INVALID,
        Refusal.INVALID_RECIPIENT,
        Refusal.DESTINATION_NOT_ALLOWED,
        Refusal.CAPTCHA_REQUIRED,
        Refusal.IDEMPOTENCY_CONFLICT,
        *CODE_REFUSALS,
    ],
)
def handler(request: ChangeEmail, caller: Caller[SignedIn]) -> Accepted:
    return self_service().change_email(request, caller)
