"""Spend a proof, so that a backend acts on it once."""

from pydantic import Field

from onetime.codes.proofs import read_proof
from onetime.codes.verification import Reference
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.idempotency import Idempotency
from onetime.core.keys import RootKey
from onetime.core.models import Model, Purpose, Request
from onetime.core.tokens import Tokens
from onetime.storage.table import ConditionFailedError, Table, new_marker


class ConsumeProof(Request):
    proof: str = Field(max_length=4096)
    purpose: Purpose
    reference: Reference | None = Field(None, description="Required if the send gave one.")


class Proven(Model):
    channel: Channel
    to: str
    purpose: str
    reference: str | None
    about: str | None


@component
class ProofConsumer:
    table: Table
    tokens: Tokens
    root: RootKey

    def consume(self, request: ConsumeProof, caller: Caller) -> Proven:
        proof = read_proof(request.proof, request.purpose, self.tokens, request.reference)
        spender = Idempotency.of(caller, self.root).key or new_marker()
        try:
            self.table.put(proof.spending(spender))
        except ConditionFailedError:
            detail = "This proof has been consumed. Verify the address again."
            raise RefusedError(Refusal.ALREADY_USED, detail) from None
        telemetry.record("proof_consumed")
        return Proven(
            channel=proof.channel,
            to=proof.sub,
            purpose=proof.purpose,
            reference=proof.reference,
            about=proof.about,
        )
