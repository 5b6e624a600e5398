"""Verify a proof and spend it, so that it cannot be used again."""

from onetime import cold_start
from onetime.codes.consume import ConsumeProof, Proven
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.checking import proof_consumer
from onetime.wiring.tokens import warm_up_verifying


@cold_start.prepares(proof_consumer, warm_up_verifying)
@endpoint(
    ConsumeProof,
    access=key_with(Scope.CODES),
    refusals=[Refusal.PROOF_INVALID, Refusal.ALREADY_USED],
)
def handler(request: ConsumeProof, caller: Caller) -> Proven:
    return proof_consumer().consume(request, caller)
