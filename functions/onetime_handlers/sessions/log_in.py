"""Log in with a password or a temporary password."""

from onetime import wiring
from onetime.accounts.login import LogIn
from onetime.accounts.sessions import Session
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint


@endpoint(LogIn, refusals=[Refusal.INVALID_CREDENTIALS, Refusal.CAPTCHA_REQUIRED])
def handler(request: LogIn, caller: Caller) -> Session:
    return wiring.authenticator().log_in(request, caller)
