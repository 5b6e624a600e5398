"""The arithmetic of a code space with `possible` codes."""

import math
from collections.abc import Callable
from fractions import Fraction

from onetime.redeem.alphabets import LENGTHS, Alphabet, possible_codes

DEFAULT_MIN_GUESS_ODDS = 1_000_000


def chance_of_any_collision(draws: int, possible: int) -> float:
    return abs(math.expm1(-draws * (draws - 1) / (2 * possible)))


def draws_to_even_odds_of_a_collision(possible: int) -> int:
    return int(math.sqrt(2 * possible * math.log(2)))


def mean_guesses_to_a_hit(live: int, possible: int) -> float:
    return (possible + 1) / (live + 1)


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
