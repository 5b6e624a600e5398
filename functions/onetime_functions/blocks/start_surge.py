"""Multiply the budgets and the allowances for some hours."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.support.blocking import Blocking, BlockView, StartSurge
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.SURGE), refusals=[Refusal.IDEMPOTENCY_CONFLICT])
def handler(request: StartSurge, caller: Caller, *, blocking: Blocking) -> BlockView:
    return blocking.start_surge(request, caller)
