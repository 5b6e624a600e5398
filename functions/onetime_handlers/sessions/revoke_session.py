"""Log out: end a refresh token's chain, and its access tokens."""

from onetime import cold_start
from onetime.accounts.sessions import UseRefreshToken
from onetime.core.caller import Caller
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint
from onetime.wiring.sessions import sessions


@cold_start.prepares(sessions)
@endpoint(UseRefreshToken, access=ANYONE, status=204)
def handler(request: UseRefreshToken, caller: Caller) -> None:
    sessions().revoke(request)
