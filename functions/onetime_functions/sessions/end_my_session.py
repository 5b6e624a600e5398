"""End one of the account's sessions, which may be this one."""

from onetime.accounts.login.sessions import TO_END_ITSELF
from onetime.accounts.management.open_sessions import OpenSessions
from onetime.core.caller import AccountHolder, Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint


@endpoint(access=TO_END_ITSELF, status=204, refusals=[Refusal.IDEMPOTENCY_CONFLICT])
def handler(caller: Caller[AccountHolder], session_id: str, *, sessions: OpenSessions) -> None:
    sessions.end_mine(session_id, caller)
