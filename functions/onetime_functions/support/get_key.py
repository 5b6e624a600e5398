"""Get the name and the scopes of the key that asks."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.core.clock import moment
from onetime.core.settings import Settings
from onetime.support.status import OwnKey
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(*Scope))
def handler(caller: Caller[Backend], *, stack: Settings) -> OwnKey:
    holder = caller.principal
    return OwnKey(
        name=holder.key_name,
        scopes=sorted(holder.scopes),
        stack=stack.stack_name,
        expires_at=moment(holder.expires_at) if holder.expires_at else None,
    )
