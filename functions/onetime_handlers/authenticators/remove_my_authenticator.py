"""Remove the account's authenticator, by its code or a backup code."""

from onetime import cold_start
from onetime.accounts.own_authenticator import UseCode
from onetime.accounts.sessions import SignedIn
from onetime.authenticators.judge import CODE_REFUSALS
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint
from onetime.web.session_access import SESSION
from onetime.wiring.own_authenticator import own_authenticator


@cold_start.prepares(own_authenticator)
@endpoint(UseCode, access=SESSION, status=204, refusals=[Refusal.CODE_REQUIRED, *CODE_REFUSALS])
def handler(request: UseCode, caller: Caller[SignedIn]) -> None:
    own_authenticator().remove(request, caller)
