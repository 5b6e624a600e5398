"""How likely a guess is to hit a code: among generated codes, and among a team's own."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from string import ascii_uppercase, digits

from onetime.core.models import Model
from onetime.redeem.alphabets import LENGTHS, Alphabet, possible_codes

DEFAULT_MIN_GUESS_ODDS = 1_000_000

_ENOUGH_TO_SHOW_A_PATTERN = 10
_CHARACTERS = digits + ascii_uppercase
_KINDS = (digits, digits + "ABCDEF", ascii_uppercase, _CHARACTERS)


def shortest_length(
    size: int,
    alphabet: Alphabet,
    min_guess_odds: int,
    *,
    chance_already: Callable[[int], Fraction] = lambda length: Fraction(),
    at_least: int = LENGTHS[0],
) -> int | None:
    """Find the first length at which one guess hits at most once in `min_guess_odds`."""
    for length in range(at_least, LENGTHS.stop):
        chance = chance_already(length) + Fraction(size, possible_codes(alphabet, length))
        if chance * min_guess_odds <= 1:
            return length
    return None


class Pattern(Model):
    """A campaign's chosen codes of one length. A short list's pattern gives its codes away."""

    places: list[list[int]]
    """For each position in the code, how often each digit and letter stands there."""

    @property
    def count(self) -> int:
        return sum(self.places[0])

    @property
    def guess_chance(self) -> Fraction:
        """The chance that a guess hits. GIFT0001 to GIFT9999 vary in only four positions."""
        seen = {c for place in self.places for c, n in zip(_CHARACTERS, place, strict=True) if n}
        at_random = Fraction(1, next(len(kind) for kind in _KINDS if seen <= set(kind)))
        if self.count < _ENOUGH_TO_SHOW_A_PATTERN:
            return self.count * at_random ** len(self.places)
        # A guesser who copies the pattern matches a position as often as two of the codes do.
        pairs = math.comb(self.count, 2)
        agree = (Fraction(sum(math.comb(n, 2) for n in place), pairs) for place in self.places)
        return math.prod((max(share, at_random) for share in agree), start=Fraction(self.count))


def with_codes(patterns: Mapping[int, Pattern], codes: Iterable[str]) -> dict[int, Pattern]:
    """Add codes to the patterns, which are kept by length."""
    by_length = defaultdict(list)
    for code in codes:
        by_length[len(code)].append("".join(map(_counted_as, code)))
    grown = dict(patterns)
    for length, added in by_length.items():
        earlier = (
            patterns[length].places if length in patterns else [[0] * len(_CHARACTERS)] * length
        )
        counts = map(Counter, zip(*added, strict=True))
        grown[length] = Pattern(
            places=[
                [n + more[c] for c, n in zip(_CHARACTERS, place, strict=True)]
                for place, more in zip(earlier, counts, strict=True)
            ]
        )
    return grown


def _counted_as(character: str) -> str:
    """Map any character to one of the 36 counted. That can only make codes seem more alike."""
    return character if character in _CHARACTERS else _CHARACTERS[ord(character) % len(_CHARACTERS)]
