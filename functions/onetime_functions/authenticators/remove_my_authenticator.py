"""Remove the account's authenticator, by its code or a backup code."""

from onetime.accounts.login.sessions import SESSION, SignedIn
from onetime.accounts.management.own_authenticator import OwnAuthenticator, UseCode
from onetime.authenticators.judge import CODE_REFUSALS
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint


@endpoint(access=SESSION, status=204, refusals=[Refusal.CODE_REQUIRED, *CODE_REFUSALS])
def handler(request: UseCode, caller: Caller[SignedIn], *, own: OwnAuthenticator) -> None:
    own.remove(request, caller)
