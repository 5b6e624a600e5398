"""Remove the authenticator of a subject or an account, and its backup codes."""

from onetime import cold_start
from onetime.accounts.removing_authenticators import RemoveAuthenticator
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.removing_authenticators import authenticator_remover


@cold_start.prepares(authenticator_remover)
@endpoint(RemoveAuthenticator, access=key_with(Scope.CODES, Scope.ACCOUNTS), status=204)
def handler(request: RemoveAuthenticator, caller: Caller[Backend]) -> None:
    authenticator_remover().remove(request, caller)
