"""What is stored for one recipient, and everything that can be read off it."""

from typing import Literal

from onetime.core.clock import DAY
from onetime.core.models import Model
from onetime.core.policy import ChannelPolicy, LengtheningPolicy

Delivery = Literal["accepted", "unconfirmed"]


class Send(Model):
    """One request to send. While it is the item's lease, no other send can start."""

    marker: str
    at: int
    key: str | None = None
    """Digest of the request's Idempotency-Key."""
    body: str | None = None
    """Digest of the request, where there is a key."""


class Code(Model):
    nonce: str
    purpose: str
    answer: str
    """Digest of the code."""
    length: int
    expires_at: int
    send: Send
    delivery: Delivery
    guesses: list[str] = []
    """One marker for each guess that was judged."""
    last_guess: str = ""
    """Digest of the latest guess."""
    guessed_at: int = 0
    guess_key: str | None = None
    """Digest of the latest guess's Idempotency-Key."""

    @property
    def used(self) -> bool:
        return self.last_guess == self.answer

    @property
    def wrong_guesses(self) -> int:
        return len(self.guesses) - self.used


class Misses(Model):
    """One day's wrong guesses at a recipient's older codes."""

    last_at: int
    count: int


class RecipientState(Model):
    sends: list[int] = []
    """When the recent sends were made, newest first."""
    lease: Send | None = None
    code: Code | None = None
    previous: Code | None = None
    """The code that `code` replaced. It never changes, and never succeeds again."""
    tally: list[Misses] = []
    """Wrong guesses at the codes before `previous`, oldest first."""

    def sends_in_window(self, policy: ChannelPolicy, now: int) -> list[int]:
        return [at for at in self.sends if at > now - policy.window]

    def wait_to_send(self, policy: ChannelPolicy, now: int, *, with_captcha: bool) -> int:
        """Count the seconds until both the pause and the window allow another send."""
        limit = policy.sends_with_captcha if with_captcha else policy.sends
        free_at = [at + policy.pause for at in self.sends[:1]]
        free_at += [at + policy.window for at in self.sends[limit - 1 : limit]]
        return max([now, *free_at]) - now

    def code_length(self, digits: int, policy: LengtheningPolicy, now: int) -> int:
        """Choose the next code's length: longer for a recipient whose codes are guessed at."""
        tally = _with_misses(self.tally_with_previous(policy, now), self.code, policy, now)
        misses = sum(day.count for day in tally)
        if misses >= policy.four_more_digits_from:
            return digits + 4
        return digits + 2 if misses >= policy.two_more_digits_from else digits

    def tally_with_previous(self, policy: LengtheningPolicy, now: int) -> list[Misses]:
        return _with_misses(self.tally, self.previous, policy, now)


def _with_misses(
    tally: list[Misses], code: Code | None, policy: LengtheningPolicy, now: int
) -> list[Misses]:
    days = {misses.last_at // DAY: misses for misses in tally}
    if code and code.wrong_guesses:
        day = code.guessed_at // DAY
        earlier = days[day].count if day in days else 0
        days[day] = Misses(last_at=code.guessed_at, count=earlier + code.wrong_guesses)
    return [misses for misses in days.values() if misses.last_at > now - policy.memory]
