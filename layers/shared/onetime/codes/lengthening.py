"""Secrets grow longer for whoever is guessed at, in place of a cap that would lock them out."""

from onetime.core.clock import DAY
from onetime.core.models import Model
from onetime.core.policy import LengtheningPolicy


class Misses(Model):
    """One day's wrong guesses."""

    last_at: int
    count: int


NO_MISSES = Misses(last_at=0, count=0)


def tallied(tally: list[Misses], more: Misses, policy: LengtheningPolicy, now: int) -> list[Misses]:
    """Add newer misses to a tally, and drop what is no longer remembered."""
    days: dict[int, Misses] = {}
    for misses in filter(lambda misses: misses.count, (*tally, more)):
        earlier = days.get(misses.last_at // DAY, NO_MISSES).count
        days[misses.last_at // DAY] = Misses(last_at=misses.last_at, count=earlier + misses.count)
    return [misses for misses in days.values() if misses.last_at > now - policy.memory]


def lengthened(digits: int, tally: list[Misses], policy: LengtheningPolicy) -> int:
    count = sum(misses.count for misses in tally)
    if count >= policy.four_more_digits_from:
        return digits + 4
    return digits + 2 if count >= policy.two_more_digits_from else digits
