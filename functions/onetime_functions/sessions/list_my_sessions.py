"""List the account's open sessions, latest login first."""

from onetime.accounts.login.sessions import SESSION, SignedIn
from onetime.accounts.management.open_sessions import OpenSessions, SessionList
from onetime.core.caller import Caller
from onetime.core.models import ListRequest
from onetime.web.endpoint import endpoint


@endpoint(access=SESSION)
def handler(
    request: ListRequest, caller: Caller[SignedIn], *, sessions: OpenSessions
) -> SessionList:
    return sessions.page(caller.principal.account, request, caller.principal.session_id)
