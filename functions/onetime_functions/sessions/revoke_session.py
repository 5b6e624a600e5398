"""Log out: end a refresh token's chain, and its access tokens."""

from onetime.accounts.login.sessions import Sessions, UseRefreshToken
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint


@endpoint(access=ANYONE, status=204)
def handler(request: UseRefreshToken, *, sessions: Sessions) -> None:
    sessions.revoke(request)
