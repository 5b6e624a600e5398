"""Set a new password, which ends every other session."""

from onetime import wiring
from onetime.accounts.self_service import ChangePassword
from onetime.accounts.sessions import Session
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint


@endpoint(
    ChangePassword,
    refusals=[Refusal.INVALID_CREDENTIALS, Refusal.WEAK_PASSWORD, Refusal.CAPTCHA_REQUIRED],
)
def handler(request: ChangePassword, caller: Caller) -> Session:
    return wiring.self_service().change_password(request, caller)
