"""Set a new password, which ends every other session."""

from onetime.accounts.credentials.password_rules import warm_up_password_rules
from onetime.accounts.login.sessions import TO_CHANGE_THE_PASSWORD, Session, SignedIn
from onetime.accounts.management.self_service import ChangePassword, SelfService
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint


@endpoint(
    access=TO_CHANGE_THE_PASSWORD,
    refusals=[
        Refusal.INVALID_CREDENTIALS,
        Refusal.PROOF_INVALID,
        Refusal.WEAK_PASSWORD,
        Refusal.IDEMPOTENCY_CONFLICT,
        Refusal.CAPTCHA_REQUIRED,
    ],
    warm_up=[warm_up_password_rules],
)
def handler(request: ChangePassword, caller: Caller[SignedIn], *, service: SelfService) -> Session:
    return service.change_password(request, caller)
