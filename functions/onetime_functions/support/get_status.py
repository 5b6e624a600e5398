"""Check that the stack answers, and see its version and what its policy leaves open."""

from onetime.core.api_keys import Scope
from onetime.support.status import GetStatus, Status, StatusReporter
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.SUPPORT))
def handler(request: GetStatus, *, reporter: StatusReporter) -> Status:
    return reporter.report(request)
