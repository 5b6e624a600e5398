"""Trade a refresh token for a new session and a new refresh token."""

from onetime import wiring
from onetime.accounts.sessions import Session, UseRefreshToken
from onetime.core.caller import Caller
from onetime.web.endpoint import endpoint


@endpoint(UseRefreshToken)
def handler(request: UseRefreshToken, caller: Caller) -> Session:
    return wiring.sessions().refresh(request, caller)
