"""Proofs: what a right code yields, and how a backend spends one."""

from dataclasses import dataclass

from pydantic import Field

from onetime.codes.verification import Verification
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import DAY
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import Channel, Model, Purpose, Request
from onetime.core.table import ConditionFailedError, Table, new_marker
from onetime.core.tokens import Audience, TokenInvalidError, Tokens
from onetime.core.writes import ABSENT, Key, Put


class ConsumeProof(Request):
    proof: str = Field(max_length=4096)
    purpose: Purpose


class Proven(Model):
    channel: Channel
    to: str
    purpose: str


class Proof(Model):
    jti: str
    sub: str
    exp: int
    channel: Channel
    purpose: str

    def spending(self, spender: str) -> Put:
        """Make the write that spends this proof, which only the same spender can repeat."""
        return Put(
            Key(f"proof#{self.jti}"),
            {"spender": spender, "ttl": self.exp + DAY},
            when=[f"{ABSENT} OR #spender = :spender"],
            values={"spender": spender},
        )


def proof_claims(
    verification: Verification, issuer: str, *, issued_at: int, life: int
) -> dict[str, object]:
    return {
        "iss": issuer,
        "aud": Audience.PROOF,
        "sub": verification.to.address,
        "iat": issued_at,
        "exp": issued_at + life,
        "jti": verification.nonce,
        "channel": verification.to.channel,
        "purpose": verification.purpose,
    }


def read_proof(token: str, purpose: str, tokens: Tokens) -> Proof:
    """Return a live proof for this purpose, or refuse it as PROOF_INVALID."""
    try:
        proof = Proof.model_validate(tokens.verify(token, Audience.PROOF))
    except TokenInvalidError as error:
        detail = "This proof has expired or is not from this service. Verify the address again."
        raise RefusedError(Refusal.PROOF_INVALID, detail, reason=f"proof:{error}") from None
    telemetry.bind(verification=proof.jti)
    if proof.purpose != purpose:
        detail = f"This proof is for another purpose. Verify the address for `{purpose}`."
        raise RefusedError(Refusal.PROOF_INVALID, detail, reason="proof:purpose")
    return proof


@dataclass(frozen=True)
class ProofConsumer:
    table: Table
    tokens: Tokens
    root: RootKey

    def consume(self, request: ConsumeProof, caller: Caller) -> Proven:
        proof = read_proof(request.proof, request.purpose, self.tokens)
        spender = caller.key_digest(self.root) or new_marker()
        try:
            self.table.put(proof.spending(spender))
        except ConditionFailedError:
            detail = "This proof has been consumed. Verify the address again."
            raise RefusedError(Refusal.ALREADY_USED, detail) from None
        telemetry.record("proof_consumed")
        return Proven(channel=proof.channel, to=proof.sub, purpose=proof.purpose)
