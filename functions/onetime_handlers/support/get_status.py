"""Check that the stack answers, and see what its policy leaves open."""

from onetime import wiring
from onetime.core.caller import Caller
from onetime.core.models import Request
from onetime.support.status import Status, status
from onetime.web.endpoint import endpoint


@endpoint(admin=True)
def handler(request: Request, caller: Caller) -> Status:
    return status(wiring.policy(), wiring.table(), wiring.clock().now())
