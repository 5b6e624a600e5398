"""Remove one of the account's passkeys. The owner is told."""

from onetime.accounts.login.sessions import SESSION, SignedIn
from onetime.accounts.management.own_passkeys import OwnPasskeys
from onetime.accounts.management.owner_check import OwnersProof
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.passkeys.relying_party import warm_up_passkeys
from onetime.web.endpoint import endpoint


@endpoint(
    access=SESSION,
    status=204,
    refusals=[Refusal.PROOF_INVALID, Refusal.INVALID_CREDENTIALS, Refusal.IDEMPOTENCY_CONFLICT],
    warm_up=[warm_up_passkeys],
)
def handler(
    request: OwnersProof, caller: Caller[SignedIn], passkey_id: str, *, own: OwnPasskeys
) -> None:
    own.remove(passkey_id, request, caller)
