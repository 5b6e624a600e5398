"""Erase what is held about an address, and name the accounts that still have it."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.support.erasure import Erase, Erased, Eraser
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    access=key_with(Scope.ACCOUNTS),
    refusals=[Refusal.INVALID_RECIPIENT, Refusal.IDEMPOTENCY_CONFLICT],
)
def handler(request: Erase, caller: Caller, *, eraser: Eraser) -> Erased:
    return eraser.erase(request, caller)
