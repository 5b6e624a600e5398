"""Log in with a password, a temporary password or a proof, and any second factor."""

from onetime import cold_start
from onetime.accounts.login import LogIn
from onetime.accounts.sessions import Session
from onetime.authenticators.judge import CODE_REFUSALS
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.access import anyone_or_key
from onetime.web.endpoint import endpoint
from onetime.wiring.logging_in import login_flow
from onetime.wiring.tokens import warm_up_signing


@cold_start.prepares(login_flow, warm_up_signing)
@endpoint(
    LogIn,
    access=anyone_or_key(Scope.ACCOUNTS),
    refusals=[
        Refusal.INVALID_CREDENTIALS,
        Refusal.CAPTCHA_REQUIRED,
        Refusal.PROOF_INVALID,
        Refusal.SIGN_UP_CLOSED,
        Refusal.CODE_REQUIRED,
        *CODE_REFUSALS,
    ],
)
def handler(request: LogIn, caller: Caller) -> Session:
    return login_flow().log_in(request, caller)
