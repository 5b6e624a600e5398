"""End all of the account's sessions but this one."""

from onetime.accounts.login.sessions import SESSION, SignedIn
from onetime.accounts.management.open_sessions import OpenSessions
from onetime.core.caller import Caller
from onetime.web.endpoint import endpoint


@endpoint(access=SESSION, status=204)
def handler(caller: Caller[SignedIn], *, sessions: OpenSessions) -> None:
    sessions.end_my_others(caller)
