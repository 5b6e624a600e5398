"""Remove one or all passkeys of a subject or an account. An account's sessions end too."""

from onetime.accounts.management.admin import FactorRemover, RemovePasskeys
from onetime.core.api_keys import Scope
from onetime.core.caller import Backend, Caller
from onetime.core.errors import Refusal
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    access=key_with(Scope.CODES, Scope.ACCOUNTS),
    status=204,
    refusals=[Refusal.IDEMPOTENCY_CONFLICT],
)
def handler(request: RemovePasskeys, caller: Caller[Backend], *, remover: FactorRemover) -> None:
    remover.remove_passkeys(request, caller)
