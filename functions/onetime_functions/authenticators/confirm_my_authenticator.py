"""Confirm a new app by its code, and get the backup codes. It ends every other session."""

from onetime.accounts.login.sessions import SESSION, SignedIn
from onetime.accounts.management.own_authenticator import AppConfirmed, OwnAuthenticator, UseCode
from onetime.authenticators.judge import CODE_REFUSALS
from onetime.core.caller import Caller
from onetime.web.endpoint import endpoint


@endpoint(access=SESSION, refusals=CODE_REFUSALS)
def handler(request: UseCode, caller: Caller[SignedIn], *, own: OwnAuthenticator) -> AppConfirmed:
    return own.confirm(request, caller)
