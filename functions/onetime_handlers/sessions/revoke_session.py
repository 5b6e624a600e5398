"""Log out: end a refresh token's chain, and its access tokens."""

from onetime import wiring
from onetime.accounts.sessions import UseRefreshToken
from onetime.core.caller import Caller
from onetime.web.endpoint import endpoint


@endpoint(UseRefreshToken, status=204)
def handler(request: UseRefreshToken, caller: Caller) -> None:
    wiring.sessions().revoke(request)
