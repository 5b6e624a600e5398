"""Get the name and the scopes of the key that asks."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.core.models import Request
from onetime.support.own_key import OwnKey, own_key
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.stack import settings


@cold_start.prepares()
@endpoint(access=key_with(*Scope))
def handler(request: Request, caller: Caller[Backend]) -> OwnKey:
    return own_key(caller.principal, settings().stack_name)
