"""What is stored for one recipient, and everything that can be read off it."""

from typing import Literal

from onetime.codes.lengthening import NO_MISSES, Misses, tallied
from onetime.core.models import Channel, Model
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
    channel: Channel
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
    def misses(self) -> Misses:
        return Misses(last_at=self.guessed_at, count=len(self.guesses) - self.used)


class RecipientState(Model):
    sends: list[int] = []
    """When the recent sends were made, newest first."""
    lease: Send | None = None
    code: Code | None = None
    previous: Code | None = None
    """The code that `code` replaced. It never changes, and never succeeds again."""
    tally: list[Misses] = []
    """Wrong guesses at the codes before `previous`, oldest first."""
    history: str = ""
    """What the providers answered, packed."""

    def sends_in_window(self, policy: ChannelPolicy, now: int) -> list[int]:
        return [at for at in self.sends if at > now - policy.window]

    def wait_to_send(self, policy: ChannelPolicy, now: int, *, with_captcha: bool) -> int:
        """Count the seconds until both the pause and the window allow another send."""
        limit = policy.sends_with_captcha if with_captcha else policy.sends
        free_at = [at + policy.pause for at in self.sends[:1]]
        free_at += [at + policy.window for at in self.sends[limit - 1 : limit]]
        return max([now, *free_at]) - now

    def recent_misses(self, policy: LengtheningPolicy, now: int) -> list[Misses]:
        earlier = self.tally_with_previous(policy, now)
        return tallied(earlier, self.code.misses if self.code else NO_MISSES, policy, now)

    def tally_with_previous(self, policy: LengtheningPolicy, now: int) -> list[Misses]:
        return tallied(
            self.tally, self.previous.misses if self.previous else NO_MISSES, policy, now
        )
