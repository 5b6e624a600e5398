"""End the surge, if there is one."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.support.blocking import Blocking
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.SURGE), status=204)
def handler(caller: Caller, *, blocking: Blocking) -> None:
    blocking.end_surge(caller)
