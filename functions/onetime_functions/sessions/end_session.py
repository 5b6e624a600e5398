"""End one of an account's sessions."""

from onetime.accounts.management.open_sessions import OpenSessions
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.ACCOUNTS), status=204)
def handler(
    caller: Caller[Backend], account_id: str, session_id: str, *, sessions: OpenSessions
) -> None:
    sessions.end_for_the_backend(account_id, session_id, caller)
