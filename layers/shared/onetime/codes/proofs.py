"""A proof is the signed token that a right code yields. A backend spends it to act on it once."""

from dataclasses import dataclass

from pydantic import Field

from onetime.addresses.address import Address
from onetime.codes.state import Code
from onetime.codes.verification import Action, Reference
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import DAY
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import DEFAULT_BRAND, Model, Purpose, Request
from onetime.core.tokens import CLOCK_SKEW, Audience, TokenInvalidError, Tokens
from onetime.storage.replays import Idempotency
from onetime.storage.table import ConditionFailedError, Table, new_marker
from onetime.storage.writes import ABSENT, Key, Put


class Proof(Model):
    jti: str
    sub: str
    iat: int
    exp: int
    channel: Channel
    purpose: str
    brand: str = DEFAULT_BRAND
    reference: str | None = None
    about: str | None = None
    generation: str | None = None
    bound: bool = False
    """True if the backend chose the reference, and so must name it to spend the proof."""

    @property
    def key(self) -> Key:
        """The key of the item that records who spent the proof."""
        return Key(f"proof#{self.jti}")

    def spending(self, spender: str) -> Put:
        """Make the write that spends this proof, which only the same spender can repeat."""
        return Put(
            self.key,
            {"spender": spender, "ttl": self.exp + DAY},
            when=[f"{ABSENT} OR #spender = :spender"],
            values={"spender": spender},
        )


def proof_claims(
    to: Address, used: Code, action: Action, issuer: str, *, life: int
) -> dict[str, object]:
    return {
        "iss": issuer,
        "aud": Audience.PROOF,
        "sub": to.value,
        "iat": used.guessed_at - CLOCK_SKEW,
        "exp": used.guessed_at + life,
        "jti": used.nonce,
        "channel": used.channel,
        "purpose": used.purpose,
        "brand": used.send.brand,
        "reference": used.reference,
        **({"bound": True} if action.reference else {}),
        **({"generation": used.send.generation} if used.send.generation else {}),
        **({"about": action.about} if action.about else {}),
    }


def read_proof(token: str, purpose: str, tokens: Tokens, reference: str | None = None) -> Proof:
    """Return a live proof for this purpose and reference, or refuse it as PROOF_INVALID."""
    try:
        proof = Proof.model_validate(tokens.verify(token, Audience.PROOF))
    except TokenInvalidError as error:
        detail = "This proof has expired or is not from this service. Verify the address again."
        raise RefusedError(Refusal.PROOF_INVALID, detail, reason=f"proof:{error}") from None
    telemetry.bind(verification=proof.jti)
    if proof.purpose != purpose:
        detail = f"This proof is for another purpose. Verify the address for `{purpose}`."
        raise RefusedError(Refusal.PROOF_INVALID, detail, reason="proof:purpose")
    if reference is None and proof.bound:
        detail = (
            "This proof is bound to an action. Name its `reference` to consume it. "
            "For an account, send the code again without one."
        )
        raise RefusedError(Refusal.PROOF_INVALID, detail, reason="proof:no_reference")
    if reference not in (None, proof.reference):
        detail = "This proof is for another `reference`. Send a code for this one."
        raise RefusedError(Refusal.PROOF_INVALID, detail, reason="proof:reference")
    return proof


class ConsumeProof(Request):
    proof: str = Field(max_length=4096)
    purpose: Purpose
    reference: Reference | None = Field(None, description="Required if the send gave one.")


class Proven(Model):
    channel: Channel
    to: str
    purpose: str
    brand: str
    reference: str | None
    about: str | None


@dataclass(frozen=True)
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
            brand=proof.brand,
            reference=proof.reference,
            about=proof.about,
        )
