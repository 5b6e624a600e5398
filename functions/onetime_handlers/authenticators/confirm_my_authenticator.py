"""Confirm a new app by its code, and get the backup codes. It ends every other session."""

from onetime import cold_start
from onetime.accounts.own_authenticator import AppConfirmed, UseCode
from onetime.accounts.sessions import SignedIn
from onetime.authenticators.judge import CODE_REFUSALS
from onetime.core.caller import Caller
from onetime.web.endpoint import endpoint
from onetime.web.session_access import SESSION
from onetime.wiring.own_authenticator import own_authenticator


@cold_start.prepares(own_authenticator)
@endpoint(UseCode, access=SESSION, refusals=CODE_REFUSALS)
def handler(request: UseCode, caller: Caller[SignedIn]) -> AppConfirmed:
    return own_authenticator().confirm(request, caller)
