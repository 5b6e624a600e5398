"""Set the phone number that a proof names."""

from onetime import cold_start
from onetime.accounts.self_service import ChangePhone
from onetime.accounts.sessions import SignedIn
from onetime.accounts.view import AccountView
from onetime.authenticators.judge import CODE_REFUSALS
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint
from onetime.web.session_access import SESSION
from onetime.wiring.self_service import self_service


@cold_start.prepares(self_service)
@endpoint(
    ChangePhone,
    access=SESSION,
    refusals=[
        Refusal.INVALID_CREDENTIALS,
        Refusal.PROOF_INVALID,
        Refusal.LOGIN_TAKEN,
        Refusal.INVALID_RECIPIENT,
        Refusal.CAPTCHA_REQUIRED,
        Refusal.IDEMPOTENCY_CONFLICT,
        *CODE_REFUSALS,
    ],
)
def handler(request: ChangePhone, caller: Caller[SignedIn]) -> AccountView:
    return self_service().change_phone(request, caller)
