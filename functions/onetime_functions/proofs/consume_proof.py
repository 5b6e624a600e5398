"""Verify a proof and spend it, so that it cannot be used again."""

from onetime.codes.proofs import ConsumeProof, ProofConsumer, Proven
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.core.tokens import warm_up_verifying
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    access=key_with(Scope.CODES),
    refusals=[Refusal.PROOF_INVALID, Refusal.ALREADY_USED],
    warm_up=[warm_up_verifying],
)
def handler(request: ConsumeProof, caller: Caller, *, consumer: ProofConsumer) -> Proven:
    return consumer.consume(request, caller)
