"""End all of an account's sessions. Its password and passkeys still log in."""

from onetime.accounts.management.admin import AccountAdmin
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.core.models import Request
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.ACCOUNTS), status=204)
def handler(
    request: Request, caller: Caller[Backend], account_id: str, *, admin: AccountAdmin
) -> None:
    admin.end_sessions(account_id, request, caller)
