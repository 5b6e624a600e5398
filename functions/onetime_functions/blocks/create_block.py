"""Stop messages on a channel, or to a country, a number prefix or a mail domain."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.support.blocking import Blocking, BlockView, CreateBlock
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.BLOCKS), status=201, refusals=[Refusal.IDEMPOTENCY_CONFLICT])
def handler(request: CreateBlock, caller: Caller, *, blocking: Blocking) -> BlockView:
    return blocking.create(request, caller)
