"""Delete an account with its personal data, and free its logins."""

from onetime.accounts.management.admin import AccountAdmin
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.core.models import Request
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(status=204, access=key_with(Scope.ACCOUNTS))
def handler(
    request: Request, caller: Caller[Backend], account_id: str, *, admin: AccountAdmin
) -> None:
    admin.delete(account_id, request, caller)
