"""What is stored about campaigns, their codes and their redemptions. A code itself never is."""

from fractions import Fraction
from typing import Annotated, Literal

from pydantic import Field

from onetime.core.models import Model
from onetime.redeem.alphabets import Alphabet, possible_codes
from onetime.redeem.odds import DEFAULT_MIN_GUESS_ODDS
from onetime.storage.table import Document

CampaignId = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
Method = Literal["random", "ff1", "chosen"]
CodeState = Literal["live", "revoked", "used_up", "expired", "not_started", "paused"]
RedemptionStatus = Literal["held", "granted", "released"]

_MOST_COUNTERS = 32


class Share(Model):
    """What one campaign's codes of one length add to the chance that a guess hits."""

    size: int
    alphabet: Alphabet
    until: int

    def guess_chance(self, length: int) -> Fraction:
        return Fraction(self.size, possible_codes(self.alphabet, length))


class Campaign(Model):
    id: str
    benefit: str
    """The team's JSON, as text."""
    starts_at: int | None = None
    expires_at: int
    size: int
    bound: bool
    method: Method
    alphabet: Alphabet
    length: int | None = None
    """None for chosen codes."""
    max_uses: int
    max_per_subject: int | None = None
    min_guess_odds: int | None = None
    guess_odds: int | None = None
    paused: bool = False
    patterns: str | None = None
    """The sealed `Pattern`s of the chosen codes, kept only if those have to stay secret."""
    revision: int = 0

    @property
    def odds_to_keep(self) -> int:
        # An earlier stored format kept only the odds achieved, which met those asked for.
        return self.min_guess_odds or min(DEFAULT_MIN_GUESS_ODDS, self.guess_odds or 1)

    @property
    def codes_are_secret(self) -> bool:
        """A bound code is useless to a stranger, and a chosen one for many uses is public."""
        return not self.bound and (self.method != "chosen" or self.max_uses == 1)


class Totals(Model):
    reserved: int = 0
    """Codes that batches have reserved, finished or not. The campaign's `size` limits this."""
    issued: int = 0
    held: int = 0
    redeemed: int = 0
    """Every grant, also those that were released."""
    released: int = 0


class CodeSpace(Document):
    """The campaigns with codes of one length. A guess can hit any of them, so chances add up."""

    shares: list[Share] = []
    """One share for each campaign whose codes are secret."""
    taken: int = 0
    """Codes reserved by all campaigns, ended ones too: a generated code is never issued twice."""

    def live(self, now: int) -> list[Share]:
        return [share for share in self.shares if share.until > now]

    def guess_chance(self, length: int, now: int) -> Fraction:
        return sum((share.guess_chance(length) for share in self.live(now)), Fraction())


class Batch(Document):
    body: str
    """Digest of the request."""
    nonce: str
    seed: str
    key_version: int
    first_number: int | None = None
    """The first of the sequence numbers that an `ff1` batch has reserved."""
    screened: bool = False
    """The batch skips rude words. One from an earlier stored format did not, and resumes so."""
    replacing: list[str] = []
    """The origins of the revoked codes that the batch issues again."""
    own_places: list[int] = []
    """The places of reissued codes that were already this campaign's, and so need no new room."""
    readable_until: int


class IssuedCode(Model):
    """A stored code. A single-use code counts its use in `uses`.

    DynamoDB cancels transactions that overlap on an item, so a multi-use code splits its uses among
    counters, each a separate item. Its `uses` holds only those from earlier stored formats.
    """

    id: str
    """The code's digest."""
    campaign: str
    origin: str
    """The code's batch and its place there, by which a resumed batch knows its own codes."""
    earlier_origins: list[str] = Field([], exclude_if=lambda origins: not origins)
    """The earlier origins of a chosen code that was revoked unused and issued again."""
    alphabet: Alphabet
    subject: str | None = None
    order: str | None = None
    """`subject` and `order` are digests of what the code is bound to."""
    limits: dict[str, int] = Field({}, exclude_if=lambda limits: not limits)
    """A chosen code's own `starts_at`, `expires_at` and `max_uses`, besides its campaign's."""
    by_hand: bool | None = None
    """True for a chosen code that did not come from an import, so that no import revokes it."""
    uses: int = 0
    revoked: bool = False
    counters: dict[int, int] = Field({}, exclude=True)

    @property
    def origins(self) -> list[str]:
        return [*self.earlier_origins, self.origin]

    @property
    def own_counters(self) -> range:
        """A reissued code gets new counters, so an earlier redemption takes none of its uses."""
        first = len(self.earlier_origins) * _MOST_COUNTERS
        return range(first, first + _MOST_COUNTERS)

    @property
    def all_uses(self) -> int:
        return self.uses + sum(self.counters.get(number, 0) for number in self.own_counters)

    def counters_with_room(self, campaign: Campaign) -> dict[int, int]:
        """Map each counter that has room to its limit. `uses` only falls, so no limit ever does."""
        each, extra = divmod(self._most_uses(campaign) - self.uses, _MOST_COUNTERS)
        limits = {number: each + (n < extra) for n, number in enumerate(self.own_counters)}
        return {n: limit for n, limit in limits.items() if self.counters.get(n, 0) < limit}

    def state(self, campaign: Campaign, now: int) -> CodeState:
        states: dict[CodeState, bool] = {
            "revoked": self.revoked,
            "used_up": self.all_uses >= self._most_uses(campaign),
            "expired": campaign.expires_at <= now or self.is_past_its_own_end(now),
            "not_started": now < max(campaign.starts_at or 0, self.limits.get("starts_at", 0)),
            "paused": campaign.paused,
        }
        return next((state for state, holds in states.items() if holds), "live")

    def is_past_its_own_end(self, now: int) -> bool:
        return self.limits.get("expires_at", now + 1) <= now

    def _most_uses(self, campaign: Campaign) -> int:
        return min(campaign.max_uses, self.limits.get("max_uses", campaign.max_uses))


class StoredRedemption(Document):
    """One subject's use of one code, from its hold or its grant to its release."""

    id: str
    at: int
    status: RedemptionStatus
    code: str
    campaign: str
    binding: str
    """The subject's digest."""
    subject: str | None = None
    order_id: str | None = None
    """`subject` and `order_id` are sealed. A migrated redemption may lack its subject."""
    counter: int | None = None
    """Which of the code's counters holds this use. None for the code's own `uses`."""
    held_until: int | None = None
    committed_at: int | None = None
    released_at: int | None = None
    body: str | None = None
    """Digest of the request's body."""
    key: str | None = None
    """Digest of the Idempotency-Key, if migrated from stored format 1, whose ids were random."""

    def has_lapsed(self, now: int) -> bool:
        return self.status == "held" and (self.held_until or 0) <= now


class Grant(Model):
    """Says that a subject holds or has redeemed a code, until that is released."""

    id: str
    at: int
    recorded: bool = False
    """False for a grant of stored format 1, until the migration has made its redemption."""
