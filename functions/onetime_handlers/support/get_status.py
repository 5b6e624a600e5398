"""Check that the stack answers, and see its version and what its policy leaves open."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.support.status import Status, status
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.delivery import routes
from onetime.wiring.stack import clock, policy, settings, table


@cold_start.prepares(routes, table)
@endpoint(access=key_with(Scope.SUPPORT))
def handler(request: Request, caller: Caller) -> Status:
    return status(policy(), settings(), routes(), table(), clock().now())
