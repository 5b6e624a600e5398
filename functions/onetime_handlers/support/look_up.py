"""Look up an address, a login or a redeem code, for support."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.core.errors import Refusal
from onetime.support.findings import Findings
from onetime.support.lookup import LookUp
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.addresses import warm_up_phones
from onetime.wiring.lookup import lookup


@cold_start.prepares(lookup, warm_up_phones)
@endpoint(LookUp, access=key_with(Scope.SUPPORT), refusals=[Refusal.INVALID_RECIPIENT])
def handler(request: LookUp, caller: Caller[Backend]) -> Findings:
    return lookup().look_up(request, caller.principal)
