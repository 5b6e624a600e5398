"""What is stored about campaigns and their codes. A code itself never is."""

from fractions import Fraction
from typing import Literal

from onetime.core.idempotency import Idempotency
from onetime.core.models import Model
from onetime.redeem.alphabets import Alphabet, possible_codes
from onetime.storage.documents import Document

Method = Literal["random", "ff1"]


class Campaign(Model):
    id: str
    benefit: str
    """JSON."""
    expires_at: int
    size: int
    bound: bool
    method: Method
    alphabet: Alphabet
    length: int
    max_uses: int
    max_per_subject: int | None = None
    guess_odds: int
    paused: bool = False


class Totals(Model):
    reserved: int = 0
    """By batches, finished or not. This is what `size` limits."""
    issued: int = 0
    redeemed: int = 0


class Share(Model):
    size: int
    alphabet: Alphabet
    until: int


class CodeSpace(Document):
    """The campaigns of one length. A guess does not name its campaign, so they add up."""

    shares: list[Share] = []
    """Of the unbound ones."""
    taken: int = 0
    """By every campaign there has been, since a code is never issued twice."""

    def live(self, now: int) -> list[Share]:
        return [share for share in self.shares if share.until > now]

    def guess_chance(self, length: int, now: int) -> Fraction:
        chances = (Fraction(s.size, possible_codes(s.alphabet, length)) for s in self.live(now))
        return sum(chances, Fraction())


class Batch(Document):
    body: str
    """Digest of the request."""
    nonce: str
    seed: str
    key_version: int
    first_number: int | None = None
    """Of the range of sequence numbers that an `ff1` batch has reserved."""
    readable_until: int


class IssuedCode(Model):
    id: str
    """Its digest."""
    campaign: str
    origin: str
    """Its batch and its place there, by which a resumed batch knows its own codes."""
    alphabet: Alphabet
    expires_at: int
    subject: str | None = None
    order: str | None = None
    """Digests of its binding."""
    uses: int = 0
    revoked: bool = False

    def state(self, campaign: Campaign, now: int) -> str:
        states = {
            "revoked": self.revoked,
            "used_up": self.uses >= campaign.max_uses,
            "expired": self.expires_at <= now,
            "paused": campaign.paused,
        }
        return next((state for state, holds in states.items() if holds), "live")


class Grant(Model):
    """One subject's redemption of one code."""

    id: str
    at: int
    key: str | None = None
    body: str | None = None

    @property
    def idempotency(self) -> Idempotency:
        return Idempotency(self.key, self.body)
