"""Delete an account with its personal data, and free its logins."""

from onetime import wiring
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.web.endpoint import endpoint


@endpoint(status=204, admin=True)
def handler(request: Request, caller: Caller, account_id: str) -> None:
    wiring.account_admin().delete(account_id)
