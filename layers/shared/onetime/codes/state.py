"""The stored state of one of a recipient's lanes, and the rules that are worked out from it.

A recipient's codes run in three lanes, so that a stranger's requests cannot affect the owner's or
the backend's. Each lane is an item with its own send window, codes and tally of wrong guesses.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from onetime.core.channels import Channel
from onetime.core.clock import DAY
from onetime.core.models import DEFAULT_BRAND, Model, StoredBrand
from onetime.core.policy import CodeRules, LengtheningPolicy
from onetime.storage.replays import Idempotency
from onetime.storage.writes import Item, Key

Lane = Literal["public", "token", "backend"]
"""Whether a code was requested anonymously, with a recipient token or with an API key."""
LANES: tuple[Lane, ...] = ("public", "token", "backend")

Delivery = Literal["accepted", "unconfirmed"]
Condition = Literal["live", "used", "expired", "attempts_exceeded"]
Ending = Literal["canceled", "approved"]

LOG_IN = "log_in"
"""The purpose of a login code."""
SERIALS_PER_SECOND = 1000
"""A recipient token's serial is its time of issue times this, plus a number for its device."""
_MOST_DEVICES = 5
_MOST_PURPOSES = 30  # Keeps the backend's item far below DynamoDB's limit.


def lane_key(recipient_id: str, lane: Lane) -> Key:
    return Key(f"to#{recipient_id}", "code" if lane == "public" else f"code#{lane}")


def generation_key(recipient_id: str) -> Key:
    """Name the item whose version changes to invalidate the address's earlier login codes."""
    return Key(f"to#{recipient_id}", "generation")


@dataclass(frozen=True)
class CodeLocation:
    """Where a code is kept. The backend's lane holds a code per purpose; other lanes hold one."""

    recipient_id: str
    lane: Lane
    purpose: str

    @property
    def key(self) -> Key:
        return lane_key(self.recipient_id, self.lane)

    @property
    def current(self) -> str:
        """The attribute that holds the newest code."""
        return f"code:{self.purpose}" if self.lane == "backend" else "code"

    @property
    def previous(self) -> str:
        return previous_of(self.current)


def previous_of(current: str) -> str:
    """Name the attribute for the code that was replaced, which never succeeds again."""
    return "previous" + current.removeprefix("code")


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
    """Add digits after many wrong guesses. A hard cap would let strangers lock the owner out."""
    if misses >= policy.four_more_digits_from:
        return digits + 4
    return digits + 2 if misses >= policy.two_more_digits_from else digits


def made_up_reference(marker: str) -> str:
    """Derive a verification's default reference from the marker of its first send."""
    return "ref_" + hashlib.sha256(marker.encode()).hexdigest()[:20]


class Send(Model):
    """One request to send. While it is the item's lease, no other send can start."""

    marker: str
    at: int
    key: str | None = None
    """Digest of the request's Idempotency-Key."""
    body: str | None = None
    """Digest of the request, where there is a key."""
    token: int | None = None
    """The serial of the request's recipient token."""
    generation: str | None = None
    """For a login code: the version that the address's `generation_key` item had at the send."""
    action: str | None = None
    """The `Action` that the code is bound to, encrypted."""
    brand: StoredBrand = DEFAULT_BRAND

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
    """In the backend's lane: a second digest of the code, for a check by address."""
    inherited_reference: str | None = None
    """The reference that the backend gave, or that this verification's first send made up."""
    length: int
    expires_at: int
    send: Send
    sends: list[int] | None = None
    """The times of the window's sends, saved so that a retry gets the same answer.

    Only the backend's lane needs them, since sends for other purposes change its window.
    """
    delivery: Delivery
    country: str | None = None
    provider: str | None = None
    """None for a test recipient, who is sent nothing, and in an earlier stored format."""
    range_id: str | None = None
    """The number range to credit on confirmation. None if no allowance was charged."""
    place_at_source: str | None = None
    """The source's counter to refund on confirmation."""
    guesses: list[str] = []
    """One marker for each guess that was judged."""
    last_guess: str = ""
    """Digest of the latest guess."""
    guessed_at: int = 0
    guess_key: str | None = None
    """Digest of the latest guess's Idempotency-Key."""
    wrong_replays: list[str] | None = None
    """One marker for each wrong guess made under `guess_key` after the code was used."""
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
        """Say whether `send` is a resend within this code's verification.

        A different recipient token starts a new verification: the first token's holder knows the
        earlier verification id, and could use it to exhaust the new code's guesses. So does a
        different brand, or a stranger's resend could choose the one in the owner's proof.
        """
        own = self.purpose, self.send.token, self.send.action, self.send.brand
        same = own == (purpose, send.token, send.action, send.brand)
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
    """The codes, by the attribute that each is stored in; see CodeLocation."""
    tally: list[Misses] = []
    """Wrong guesses at codes that the item no longer holds."""
    tokens: dict[str, int] = {}
    """Maps the serial of each device's newest recipient token to its sends since a success."""
    confirmed_at: int = 0
    """The time of the last confirmation, kept here because the code itself may be replaced."""
    history: str = ""
    """The lane's send attempts, as `delivery.history.pack` writes them."""
    version: str | None = None
    """Changes whenever a send takes the lease."""

    @classmethod
    def of(cls, item: Item) -> Self:
        codes = {n: code for n, code in item.items() if code and n.startswith(("code", "previous"))}
        # Up to stored format 6, a lane held a single token, in `token` and `token_sends`.
        tokens = {str(item["token"]): item["token_sends"]} if item.get("token") else {}
        return cls.model_validate({"tokens": tokens} | item | {"codes": codes})

    @property
    def current_codes(self) -> dict[str, Code]:
        return {name: code for name, code in self.codes.items() if name.startswith("code")}

    def awaits_a_confirmation(self, now: int) -> bool:
        """Say whether a code of the last day is unconfirmed, which makes the next one a repeat."""
        return any(not c.used and c.send.at > now - DAY for c in self.current_codes.values())

    def last_confirmed_at(self) -> int:
        used = (code for code in self.codes.values() if code.used)
        return max([self.confirmed_at, *(code.guessed_at for code in used)])

    def counted_sends(self, policy: CodeRules, now: int) -> list[int]:
        """List the times of the sends that count against the window. Confirmed sends do not."""
        confirmed = {code.send.at for code in self.codes.values() if code.used}
        return [at for at in self.sends if at > now - policy.window and at not in confirmed]

    def wait_to_send(
        self, policy: CodeRules, now: int, *, with_captcha: bool, by_a_new_channel: bool = False
    ) -> int:
        """Count the seconds until both the pause and the window allow another send."""
        limit = (policy.sends_with_captcha if with_captcha else policy.sends) + by_a_new_channel
        counted = self.counted_sends(policy, now)
        pause_ends = self.sends[0] + policy.pause if self.sends else now
        window_opens = counted[limit - 1] + policy.window if len(counted) >= limit else now
        return max(now, pause_ends, window_opens) - now

    def sends_without_success(self) -> dict[str, int]:
        succeeded = [str(code.send.token) for code in self.current_codes.values() if code.used]
        return {token: 0 if token in succeeded else sends for token, sends in self.tokens.items()}

    def tokens_after_a_send(self, token: int) -> dict[str, int]:
        """Count a send for the token, and keep only the newest token of the most recent devices."""
        sends = self.sends_without_success()
        sends[str(token)] = sends.get(str(token), 0) + 1
        by_device = {serial % SERIALS_PER_SECOND: serial for serial in sorted(map(int, sends))}
        return {
            str(serial): sends[str(serial)]
            for serial in sorted(by_device.values())[-_MOST_DEVICES:]
        }

    def takes_token(self, token: int, most_sends: int) -> bool:
        return 0 < self.tokens_after_a_send(token).get(str(token), 0) <= most_sends

    def possible_misses(
        self, location: CodeLocation, policy: CodeRules, memory: LengtheningPolicy, now: int
    ) -> int:
        """Count the recent misses, and the guesses that other purposes' live codes still allow.

        Otherwise a guesser could collect several short codes before making a wrong guess at any.
        """
        tally = tallied(self.tally, (code.misses for code in self.codes.values()), memory, now)
        return sum(misses.count for misses in tally) + sum(
            code.attempts_left(policy)
            for name, code in self.current_codes.items()
            if name != location.current and code.condition(policy, now) == "live"
        )

    def finished_codes(self, location: CodeLocation, *, expired_before: int) -> list[str]:
        """Name other purposes' expired or surplus attributes, for a new code's write to remove."""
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
