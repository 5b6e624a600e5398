"""Lift a block, or refill an allowance that is empty."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.support.blocking import Blocking
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.BLOCKS), status=204)
def handler(caller: Caller, block_id: str, *, blocking: Blocking) -> None:
    blocking.lift(block_id, caller)
