"""Delete the session's account, and erase the addresses that are its alone."""

from onetime.accounts.login.sessions import TO_END_ITSELF
from onetime.accounts.management.owner_check import OwnersProofAndCode
from onetime.authenticators.judge import CODE_REFUSALS
from onetime.core.caller import AccountHolder, Caller
from onetime.core.errors import Refusal
from onetime.support.leaving import Leaving
from onetime.web.endpoint import endpoint


@endpoint(
    access=TO_END_ITSELF,
    status=204,
    refusals=[
        Refusal.PROOF_INVALID,
        Refusal.INVALID_CREDENTIALS,
        Refusal.IDEMPOTENCY_CONFLICT,
        Refusal.CODE_REQUIRED,
        *CODE_REFUSALS,
    ],
)
def handler(
    request: OwnersProofAndCode, caller: Caller[AccountHolder], *, leaving: Leaving
) -> None:
    leaving.delete(request, caller)
