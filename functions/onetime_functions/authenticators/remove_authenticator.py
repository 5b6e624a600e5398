"""Remove the authenticator of a subject or an account, and its backup codes."""

from onetime.accounts.management.admin import FactorRemover, RemoveAuthenticator
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.CODES, Scope.ACCOUNTS), status=204)
def handler(
    request: RemoveAuthenticator, caller: Caller[Backend], *, remover: FactorRemover
) -> None:
    remover.remove_authenticator(request, caller)
