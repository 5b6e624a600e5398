"""Keeps account of the live codes of each length, so that no campaign is easy to guess at."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache

from onetime.core.errors import Refusal, RefusedError
from onetime.redeem.alphabets import LENGTHS
from onetime.redeem.odds import shortest_length
from onetime.redeem.state import Campaign, CodeSpace, Share
from onetime.redeem.store import RedeemStore
from onetime.storage.table import Table
from onetime.storage.writes import Key, Put


def space_key(length: int) -> Key:
    return Key(f"space#{length}")


@dataclass(frozen=True)
class CodeSpaces:
    """Both public methods refuse as TOO_GUESSABLE if the campaign's odds cannot be kept."""

    store: RedeemStore
    table: Table

    def make_room(self, campaign: Campaign, now: int) -> tuple[int, CodeSpace]:
        """Choose a length for a new campaign's codes. Return it, and its space with them added."""
        read, odds = cache(self._read), campaign.odds_to_keep
        length = shortest_length(
            # Whoever guesses can hit only the bound codes that are their own.
            1 if campaign.bound else campaign.size,
            campaign.alphabet,
            odds,
            chance_already=lambda n: Fraction() if campaign.bound else read(n).guess_chance(n, now),
            at_least=campaign.length or LENGTHS[0],
        )
        if length is None:
            detail = f"No length keeps a guess to 1 in {odds:,}. Lower `size` or `min_guess_odds`."
            raise RefusedError(Refusal.TOO_GUESSABLE, detail)
        if campaign.length not in (None, length):
            detail = (
                f"With the other live codes of length {campaign.length}, a guess would hit more "
                f"often than 1 in {odds:,}. Use length {length}."
            )
            raise RefusedError(Refusal.TOO_GUESSABLE, detail, length=length)
        space, own = read(length), self._shares(campaign.but(length=length))
        shares = [*space.live(now), *own.values()]
        return length, space.but(shares=shares, taken=space.taken + campaign.size)

    def changing(self, old: Campaign, new: Campaign, now: int, advice: str) -> list[Put]:
        """Make the writes to the spaces after a campaign's expiry or chosen codes have changed."""
        before, patterns, writes = self._shares(old), self.store.patterns(new), []
        for length, share in self._shares(new).items():
            if share == before.get(length):
                continue
            space = self._read(length)
            others = space.live(now)
            if before.get(length) in others:  # Equal shares are interchangeable.
                others.remove(before[length])
            space = space.but(shares=[*others, share])
            chance = space.guess_chance(length, now)
            if length in patterns:  # Count this campaign's codes by their pattern, not as random.
                chance += patterns[length].guess_chance - share.guess_chance(length)
            if chance * new.odds_to_keep > 1 and new.expires_at >= old.expires_at:
                detail = (
                    f"A guess at the live codes of length {length} would hit 1 in "
                    f"{max(1, int(1 / chance)):,}, and this campaign's `min_guess_odds` is "
                    f"{new.odds_to_keep:,}. {advice}"
                )
                raise RefusedError(Refusal.TOO_GUESSABLE, detail)
            writes.append(space.saving(space_key(length)))
        return writes

    def _shares(self, campaign: Campaign) -> dict[int, Share]:
        if not campaign.codes_are_secret:
            return {}
        share = Share(size=campaign.size, alphabet=campaign.alphabet, until=campaign.expires_at)
        if campaign.length:
            return {campaign.length: share}
        return {
            length: share.but(size=p.count) for length, p in self.store.patterns(campaign).items()
        }

    def _read(self, length: int) -> CodeSpace:
        return CodeSpace.model_validate(self.table.get(space_key(length)))
