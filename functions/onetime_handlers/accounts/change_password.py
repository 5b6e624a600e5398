"""Set a new password, which ends every other session."""

from onetime import cold_start
from onetime.accounts.self_service import ChangePassword
from onetime.accounts.sessions import Session, SignedIn
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint
from onetime.web.session_access import TO_CHANGE_THE_PASSWORD
from onetime.wiring.accounts import warm_up_password_rules
from onetime.wiring.self_service import self_service


@cold_start.prepares(self_service, warm_up_password_rules)
@endpoint(
    ChangePassword,
    access=TO_CHANGE_THE_PASSWORD,
    refusals=[
        Refusal.INVALID_CREDENTIALS,
        Refusal.PROOF_INVALID,
        Refusal.WEAK_PASSWORD,
        Refusal.IDEMPOTENCY_CONFLICT,
        Refusal.CAPTCHA_REQUIRED,
    ],
)
def handler(request: ChangePassword, caller: Caller[SignedIn]) -> Session:
    return self_service().change_password(request, caller)
