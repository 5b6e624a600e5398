"""Verify a proof and spend it, so that it cannot be used again."""

from onetime import wiring
from onetime.codes.proofs import ConsumeProof, Proven
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint


@endpoint(ConsumeProof, admin=True, refusals=[Refusal.PROOF_INVALID, Refusal.ALREADY_USED])
def handler(request: ConsumeProof, caller: Caller) -> Proven:
    return wiring.proof_consumer().consume(request, caller)
