"""What is stored for one of a recipient's lanes, and everything that can be read off it."""

from typing import Literal, NamedTuple, Self

from onetime.codes.actions import made_up_reference
from onetime.codes.lanes import CodeLocation, previous_of
from onetime.codes.lengthening import Misses, tallied
from onetime.core.channels import Channel
from onetime.core.idempotency import Idempotency
from onetime.core.models import Model
from onetime.core.policy import CodeRules, LengtheningPolicy
from onetime.storage.items import Item

Delivery = Literal["accepted", "unconfirmed"]
Condition = Literal["live", "used", "expired", "attempts_exceeded"]

Ending = Literal["canceled", "approved"]
_MOST_PURPOSES = 30  # Keeps the backend's item far below DynamoDB's limit.


class Send(Model):
    """One request to send. While it is the item's lease, no other send can start."""

    marker: str
    at: int
    key: str | None = None
    """Digest of the request's Idempotency-Key."""
    body: str | None = None
    """Digest of the request, where there is a key."""
    token: int | None = None
    """The serial of its recipient token."""
    action: str | None = None
    """What its code is bound to, sealed."""

    @property
    def idempotency(self) -> Idempotency:
        return Idempotency(self.key, self.body)


class Ended(Model):
    """The backend has closed a verification by hand, which also makes its code expire."""

    how: Ending
    marker: str


class Code(Model):
    nonce: str
    channel: Channel
    purpose: str
    answer: str
    """Digest of the code."""
    answer_by_address: str | None = None
    """Its other digest, in the backend's lane."""
    inherited_reference: str | None = None
    """The backend's own, or the one that an earlier send of this verification made up."""
    length: int
    expires_at: int
    send: Send
    sends: list[int] | None = None
    """The window as this send left it, for a replay. Only where other purposes can change it."""
    delivery: Delivery
    country: str | None = None
    provider: str | None = None
    """None for a test recipient, who is sent nothing, and in an earlier stored format."""
    range_id: str | None = None
    """Set if confirming it earns its allowances something."""
    guesses: list[str] = []
    """One marker for each guess that was judged."""
    last_guess: str = ""
    """Digest of the latest guess."""
    guessed_at: int = 0
    guess_key: str | None = None
    """Digest of the latest guess's Idempotency-Key."""
    wrong_replays: list[str] | None = None
    """One marker for each wrong guess under that key, after the code was used."""
    ended: Ended | None = None

    @property
    def reference(self) -> str:
        return self.inherited_reference or made_up_reference(self.send.marker)

    @property
    def used(self) -> bool:
        return self.is_answer(self.last_guess)

    def is_answer(self, guess: str) -> bool:
        return guess in (self.answer, self.answer_by_address)

    def is_continued_by(self, send: Send, purpose: str) -> bool:
        """Say whether this is a resend of the same verification.

        A newer recipient token starts afresh: whoever holds the older one knows the earlier id, and
        could use up the new code's guesses with it.
        """
        same = (self.purpose, self.send.token, self.send.action) == (
            purpose,
            send.token,
            send.action,
        )
        return same and not self.used and self.expires_at > send.at

    @property
    def misses(self) -> Misses:
        count = len(self.guesses) - self.used + len(self.wrong_replays or [])
        return Misses(last_at=self.guessed_at, count=count)

    def attempts_left(self, policy: CodeRules) -> int:
        return max(0, policy.guesses - len(self.guesses))

    def condition(self, policy: CodeRules, now: int) -> Condition:
        if self.used:
            return "used"
        if self.expires_at <= now:
            return "expired"
        return "live" if self.attempts_left(policy) else "attempts_exceeded"


class LaneState(Model):
    sends: list[int] = []
    """When the recent sends were made, newest first."""
    lease: Send | None = None
    codes: dict[str, Code] = {}
    """By the attribute that each is stored in; see CodeLocation."""
    tally: list[Misses] = []
    """Wrong guesses at codes that the item no longer holds."""
    token: int = 0
    """The serial of the newest recipient token that has been used."""
    token_sends: int = 0
    confirmed_at: int = 0
    """When a code that the item may no longer hold was last confirmed."""
    history: str = ""
    """What the providers answered, packed."""

    @classmethod
    def of(cls, item: Item) -> Self:
        codes = {n: code for n, code in item.items() if code and n.startswith(("code", "previous"))}
        return cls.model_validate(item | {"codes": codes})

    @property
    def current_codes(self) -> dict[str, Code]:
        return {name: code for name, code in self.codes.items() if name.startswith("code")}

    def last_confirmed_at(self) -> int:
        used = (code for code in self.codes.values() if code.used)
        return max([self.confirmed_at, *(code.guessed_at for code in used)])

    def counted_sends(self, policy: CodeRules, now: int) -> list[int]:
        """List the sends that take up the window. One that was confirmed does not."""
        confirmed = {code.send.at for code in self.codes.values() if code.used}
        return [at for at in self.sends if at > now - policy.window and at not in confirmed]

    def wait_to_send(self, policy: CodeRules, now: int, *, with_captcha: bool) -> int:
        """Count the seconds until both the pause and the window allow another send."""
        limit = policy.sends_with_captcha if with_captcha else policy.sends
        counted = self.counted_sends(policy, now)
        pause_ends = self.sends[0] + policy.pause if self.sends else now
        window_opens = counted[limit - 1] + policy.window if len(counted) >= limit else now
        return max(now, pause_ends, window_opens) - now

    def sends_without_success(self, token: int) -> int:
        succeeded = any(code.used for code in self.current_codes.values())
        return self.token_sends if token == self.token and not succeeded else 0

    def takes_token(self, token: int, most_sends: int) -> bool:
        return token >= self.token and self.sends_without_success(token) < most_sends

    def possible_misses(
        self, location: CodeLocation, policy: CodeRules, memory: LengtheningPolicy, now: int
    ) -> int:
        """Count the recent misses, and the guesses that other purposes' live codes still allow.

        Without those, a guesser could collect several short codes before missing at any.
        """
        tally = tallied(self.tally, (code.misses for code in self.codes.values()), memory, now)
        return sum(misses.count for misses in tally) + sum(
            code.attempts_left(policy)
            for name, code in self.current_codes.items()
            if name != location.current and code.condition(policy, now) == "live"
        )

    def finished_codes(self, location: CodeLocation, *, expired_before: int) -> list[str]:
        """Name the attributes of other purposes that a new code's write should remove."""
        others = [name for name in self.current_codes if name != location.current]
        others.sort(key=lambda name: -self.codes[name].expires_at)
        return [
            attribute
            for position, name in enumerate(others, start=1)
            if position >= _MOST_PURPOSES or self.codes[name].expires_at < expired_before
            for attribute in (name, previous_of(name))
        ]


class CodeInLane(NamedTuple):
    """A code, and its lane as the same write or read found it."""

    code: Code
    state: LaneState
