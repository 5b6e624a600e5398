"""Mail a link to a new address. The old one stays until it is confirmed."""

from onetime.accounts.login.sessions import SESSION, SignedIn
from onetime.accounts.management.self_service import ChangeEmail, SelfService
from onetime.addresses.parsing import warm_up_emails
from onetime.authenticators.judge import CODE_REFUSALS
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.core.models import Accepted
from onetime.web.endpoint import endpoint


@endpoint(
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
    warm_up=[warm_up_emails],
)
def handler(request: ChangeEmail, caller: Caller[SignedIn], *, service: SelfService) -> Accepted:
    return service.change_email(request, caller)
