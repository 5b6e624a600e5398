"""Trade a refresh token for a new session and a new refresh token."""

from onetime import cold_start
from onetime.accounts.sessions import Session, UseRefreshToken
from onetime.core.caller import Caller
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint
from onetime.wiring.sessions import sessions
from onetime.wiring.tokens import warm_up_signing


@cold_start.prepares(sessions, warm_up_signing)
@endpoint(UseRefreshToken, access=ANYONE)
def handler(request: UseRefreshToken, caller: Caller) -> Session:
    return sessions().refresh(request, caller)
