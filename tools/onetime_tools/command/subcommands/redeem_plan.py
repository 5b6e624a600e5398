"""`onetime redeem plan`: the odds of a campaign that does not exist yet."""

import math
from typing import Annotated

import typer

from onetime.redeem import odds
from onetime.redeem.alphabets import DEFAULT_ALPHABET, LENGTHS, Alphabet, possible_codes
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, print_facts, print_json

Size = Annotated[int, typer.Option(min=1, help="The most codes that the campaign will issue.")]
Length = Annotated[
    int | None,
    typer.Option(min=LENGTHS[0], max=LENGTHS[-1], help="Default: the shortest that is safe."),
]
MinGuessOdds = Annotated[int, typer.Option(min=1, help="One guess may hit once in this many.")]


def plan(
    size: Size,
    length: Length = None,
    alphabet: Alphabet = DEFAULT_ALPHABET,
    min_guess_odds: MinGuessOdds = odds.DEFAULT_MIN_GUESS_ODDS,
    as_json: AsJson = False,
) -> None:
    """Work out the odds for a size, and the length to choose. It needs no stack."""
    advised = odds.shortest_length(size, alphabet, min_guess_odds)
    length = length or advised or LENGTHS[-1]
    possible = possible_codes(alphabet, length)
    if size > possible:
        raise CommandError(f"There are only {possible:,} codes of length {length}.")
    collision = chance_of_any_collision(size, possible)
    even_at = draws_to_even_odds_of_a_collision(possible)
    guesses = mean_guesses_to_a_hit(size, possible)
    if as_json:
        print_json(
            {
                "length": length,
                "possible_codes": possible,
                "collision_chance": collision,
                "draws_to_even_odds": even_at,
                "occupancy": size / possible,
                "guess_odds": possible // size,
                "mean_guesses_to_a_hit": guesses,
                "safe_size": possible // min_guess_odds,
                "advised_length": advised,
            }
        )
        return
    share = f"{100 * size / possible:.3g}%"
    print_facts(
        {
            "Possible codes": f"{possible:,} ({alphabet}, length {length})",
            "Some draw collides": f"{collision:.2%} (even odds at {even_at:,}); it is redrawn",
            "Occupancy: the next draw collides": share,
            "One guess hits": f"{share}, or 1 in {possible // size:,}",
            "Mean guesses to a hit": f"{guesses:,.0f}",
            f"Codes that keep to 1 in {min_guess_odds:,}": f"{possible // min_guess_odds:,}",
        }
    )
    advice = f"Choose length {advised}." if advised else "No length is safe for so many codes."
    console.print(f"\n{advice} Other live campaigns of a length share its room.", style="bold")


def chance_of_any_collision(draws: int, possible: int) -> float:
    return abs(math.expm1(-draws * (draws - 1) / (2 * possible)))


def draws_to_even_odds_of_a_collision(possible: int) -> int:
    return int(math.sqrt(2 * possible * math.log(2)))


def mean_guesses_to_a_hit(live: int, possible: int) -> float:
    return (possible + 1) / (live + 1)
