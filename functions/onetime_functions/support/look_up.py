"""Look up an address, a login or a redeem code, for support."""

from onetime.addresses.parsing import warm_up_phones
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.core.errors import Refusal
from onetime.support.findings import Findings, LookUp
from onetime.support.lookup import Lookup
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    access=key_with(Scope.SUPPORT), refusals=[Refusal.INVALID_RECIPIENT], warm_up=[warm_up_phones]
)
def handler(request: LookUp, caller: Caller[Backend], *, lookup: Lookup) -> Findings:
    return lookup.look_up(request, caller.principal)
