"""Set the phone number that a proof names."""

from onetime.accounts.login.sessions import SESSION, SignedIn
from onetime.accounts.management.self_service import ChangePhone, SelfService
from onetime.accounts.shapes import AccountView
from onetime.authenticators.judge import CODE_REFUSALS
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint


@endpoint(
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
def handler(request: ChangePhone, caller: Caller[SignedIn], *, service: SelfService) -> AccountView:
    return service.change_phone(request, caller)
