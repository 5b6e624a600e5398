"""Check that the stack answers, and see its version and what its policy leaves open."""

from onetime.core.api_keys import Scope
from onetime.core.clock import Clock
from onetime.core.policy import Policy
from onetime.core.settings import Settings
from onetime.delivery.destinations import Connections, Routes
from onetime.storage.table import Table
from onetime.support.status import GetStatus, Status, probe, status
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.SUPPORT))
def handler(
    request: GetStatus,
    *,
    policy: Policy,
    stack: Settings,
    routes: Routes,
    connections: Connections,
    table: Table,
    clock: Clock,
) -> Status:
    refusing = probe(routes, connections) if request.probe else {}
    return status(policy, stack, routes, table, clock.now(), refusing)
