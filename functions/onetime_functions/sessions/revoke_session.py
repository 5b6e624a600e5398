"""Log out: end a refresh token's chain, and its access tokens."""

from onetime.accounts.login.sessions import Sessions, UseRefreshToken
from onetime.core.caller import Caller
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint


@endpoint(UseRefreshToken, access=ANYONE, status=204)
def handler(request: UseRefreshToken, caller: Caller, *, sessions: Sessions) -> None:
    sessions.revoke(request)
