"""Check that the stack answers, and see its version and what its policy leaves open."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.models import Request
from onetime.core.policy import Policy
from onetime.core.settings import Settings
from onetime.delivery.destinations import Routes
from onetime.storage.table import Table
from onetime.support.status import Status, status
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.SUPPORT))
def handler(
    request: Request,
    caller: Caller,
    *,
    policy: Policy,
    stack: Settings,
    routes: Routes,
    table: Table,
    clock: Clock,
) -> Status:
    return status(policy, stack, routes, table, clock.now())
