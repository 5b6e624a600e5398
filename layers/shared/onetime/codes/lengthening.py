"""Secrets grow longer for whoever is guessed at, in place of a cap that would lock them out."""

from collections.abc import Iterable

from onetime.core.clock import DAY
from onetime.core.models import Model
from onetime.core.policy import LengtheningPolicy


class Misses(Model):
    """One day's wrong guesses."""

    last_at: int
    count: int


def tallied(
    tally: list[Misses], more: Iterable[Misses], policy: LengtheningPolicy, now: int
) -> list[Misses]:
    """Add misses to a tally, and drop what is no longer remembered."""
    days: dict[int, Misses] = {}
    for misses in filter(lambda misses: misses.count, (*tally, *more)):
        day = days.get(misses.last_at // DAY, Misses(last_at=0, count=0))
        days[misses.last_at // DAY] = Misses(
            last_at=max(day.last_at, misses.last_at), count=day.count + misses.count
        )
    return [misses for misses in days.values() if misses.last_at > now - policy.memory]


def lengthened(digits: int, misses: int, policy: LengtheningPolicy) -> int:
    if misses >= policy.four_more_digits_from:
        return digits + 4
    return digits + 2 if misses >= policy.two_more_digits_from else digits
