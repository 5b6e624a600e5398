"""A proof is the signed token that a right code yields."""

from onetime.codes.state import Code
from onetime.codes.verification import Verification
from onetime.core import telemetry
from onetime.core.channels import Channel
from onetime.core.clock import DAY
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Model
from onetime.core.tokens import Audience, TokenInvalidError, Tokens
from onetime.storage.writes import ABSENT, Key, Put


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
    verification: Verification, used: Code, issuer: str, *, life: int
) -> dict[str, object]:
    return {
        "iss": issuer,
        "aud": Audience.PROOF,
        "sub": verification.to.value,
        "iat": used.guessed_at,
        "exp": used.guessed_at + life,
        "jti": verification.nonce,
        "channel": used.channel,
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
