"""Log in with a password, a temporary password, a proof or a passkey."""

from onetime.accounts.login.log_in import LogIn, LoginFlow
from onetime.accounts.login.sessions import Session
from onetime.authenticators.judge import CODE_REFUSALS
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.core.tokens import warm_up_signing
from onetime.passkeys.relying_party import warm_up_passkeys
from onetime.web.access import anyone_or_key
from onetime.web.endpoint import endpoint


@endpoint(
    access=anyone_or_key(Scope.ACCOUNTS),
    refusals=[
        Refusal.INVALID_CREDENTIALS,
        Refusal.CAPTCHA_REQUIRED,
        Refusal.PROOF_INVALID,
        Refusal.SIGN_UP_CLOSED,
        Refusal.CODE_REQUIRED,
        *CODE_REFUSALS,
    ],
    warm_up=[warm_up_signing, warm_up_passkeys],
)
def handler(request: LogIn, caller: Caller, *, flow: LoginFlow) -> Session:
    return flow.log_in(request, caller)
