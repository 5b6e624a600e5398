"""Prove that it is the owner, and get the options for making a passkey."""

from onetime.accounts.login.sessions import SESSION, SignedIn
from onetime.accounts.management.own_passkeys import OwnPasskeys
from onetime.accounts.management.owner_check import OwnersProofAndCode
from onetime.authenticators.judge import CODE_REFUSALS
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.passkeys.relying_party import Options, warm_up_passkeys
from onetime.web.endpoint import endpoint


@endpoint(
    access=SESSION,
    refusals=[
        Refusal.PROOF_INVALID,
        Refusal.INVALID_CREDENTIALS,
        Refusal.IDEMPOTENCY_CONFLICT,
        Refusal.CODE_REQUIRED,
        *CODE_REFUSALS,
    ],
    warm_up=[warm_up_passkeys],
)
def handler(request: OwnersProofAndCode, caller: Caller[SignedIn], *, own: OwnPasskeys) -> Options:
    return own.offer(request, caller)
