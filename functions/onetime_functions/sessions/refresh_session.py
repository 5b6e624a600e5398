"""Trade a refresh token for a new session and a new refresh token."""

from onetime.accounts.login.sessions import Session, Sessions, UseRefreshToken
from onetime.core.caller import Caller
from onetime.core.tokens import warm_up_signing
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint


@endpoint(access=ANYONE, warm_up=[warm_up_signing])
def handler(request: UseRefreshToken, caller: Caller, *, sessions: Sessions) -> Session:
    return sessions.refresh(request, caller)
