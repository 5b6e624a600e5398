"""Delete an account with its personal data, and free its logins."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.core.models import Request
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.account_admin import account_admin


@cold_start.prepares(account_admin)
@endpoint(status=204, access=key_with(Scope.ACCOUNTS))
def handler(request: Request, caller: Caller[Backend], account_id: str) -> None:
    account_admin().delete(account_id, request, caller)
