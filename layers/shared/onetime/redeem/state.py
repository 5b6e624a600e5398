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
    """JSON."""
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
    """Of its chosen codes, sealed, if they have to stay secret."""
    revision: int = 0

    @property
    def odds_to_keep(self) -> int:
        # An earlier stored format has only the odds that it got, which met the ones asked for.
        return self.min_guess_odds or min(DEFAULT_MIN_GUESS_ODDS, self.guess_odds or 1)

    @property
    def codes_are_secret(self) -> bool:
        """A bound code is useless to a stranger, and a chosen one for many uses is public."""
        return not self.bound and (self.method != "chosen" or self.max_uses == 1)


class Totals(Model):
    reserved: int = 0
    """By batches, finished or not. This is what `size` limits."""
    issued: int = 0
    held: int = 0
    redeemed: int = 0
    """Every grant, also those that were released."""
    released: int = 0


class CodeSpace(Document):
    """The campaigns of one length. A guess does not name its campaign, so they add up."""

    shares: list[Share] = []
    """Of those whose codes are secret."""
    taken: int = 0
    """By every campaign there has been, since a generated code is never issued twice."""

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
    """Of the range of sequence numbers that an `ff1` batch has reserved."""
    screened: bool = False
    """It skips rude words. One of an earlier stored format did not, and has to resume as it was."""
    replacing: list[str] = []
    """The origins of the revoked codes that it issues again."""
    own_places: list[int] = []
    """The places of those that were its own campaign's, for which it has reserved no room."""
    readable_until: int


class IssuedCode(Model):
    """A code for one use counts it in `uses`.

    DynamoDB cancels transactions that overlap on an item, so a code for more has its uses split
    among counters, each an item of its own. Its `uses` are only those of earlier stored formats.
    """

    id: str
    """Its digest."""
    campaign: str
    origin: str
    """Its batch and its place there, by which a resumed batch knows its own codes."""
    earlier_origins: list[str] = Field([], exclude_if=lambda origins: not origins)
    """Of a chosen code that was revoked unused and issued again."""
    alphabet: Alphabet
    subject: str | None = None
    order: str | None = None
    """Digests of its binding."""
    limits: dict[str, int] = Field({}, exclude_if=lambda limits: not limits)
    """A chosen code's own `starts_at`, `expires_at` and `max_uses`, besides its campaign's."""
    by_hand: bool | None = None
    """It is a chosen code that did not come from an import, so no import revokes it."""
    uses: int = 0
    revoked: bool = False
    counters: dict[int, int] = Field({}, exclude=True)

    @property
    def origins(self) -> list[str]:
        return [*self.earlier_origins, self.origin]

    @property
    def own_counters(self) -> range:
        """Each issue has new ones, so a redemption that began before it takes none of its uses."""
        first = len(self.earlier_origins) * _MOST_COUNTERS
        return range(first, first + _MOST_COUNTERS)

    @property
    def all_uses(self) -> int:
        return self.uses + sum(self.counters.get(number, 0) for number in self.own_counters)

    def counters_with_room(self, campaign: Campaign) -> dict[int, int]:
        """Return the limit of each. `uses` only goes down, so no counter's limit ever does."""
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
    """Both are sealed, for events and the lookup. A migrated redemption may lack its subject."""
    counter: int | None = None
    """Which of the code's counters has it. None for the code's own `uses`."""
    held_until: int | None = None
    committed_at: int | None = None
    released_at: int | None = None
    body: str | None = None
    """Digest of its request."""
    key: str | None = None
    """Digest of its Idempotency-Key, if it was migrated from format 1, whose ids were random."""

    def has_lapsed(self, now: int) -> bool:
        return self.status == "held" and (self.held_until or 0) <= now


class Grant(Model):
    """Says that a subject holds or has redeemed a code, until that is released."""

    id: str
    at: int
    recorded: bool = True
    """Stored format 1 lacks this, which is how the migration knows its grants."""
