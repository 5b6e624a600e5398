"""Tells a retry from a new request, by its Idempotency-Key.

A flow stores digests of the key and the body on the item that its request creates. If it creates
none, it writes a receipt in the same transaction as its change. Answers hold addresses and secrets,
so a receipt keeps only the ids, times or counts needed to rebuild the answer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

from onetime.core.caller import Caller
from onetime.core.clock import DAY, Clock
from onetime.core.errors import IdempotencyConflictError, RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.core.models import Request
from onetime.storage.table import Table, until_settled
from onetime.storage.writes import ABSENT, Key, Put

# These fields only decide which limits apply, so they may differ between a request and its retry.
_NOT_IN_A_DIGEST = {"captcha_token", "recipient_token", "trusted"}
# A fast digest of a password would be far easier to crack than its slow hash.
_NOT_IN_A_RECEIPT = {"captcha_token", "password", "password_hash"}

T = TypeVar("T")


@dataclass(frozen=True)
class Idempotency:
    key: str | None
    """Digest of the Idempotency-Key. None if the request has no key, and so cannot be a retry."""
    body: str | None = None
    """Digest of the request's body, if a retry has to match that too."""

    @classmethod
    def of(
        cls, caller: Caller, root: RootKey, request: Request | None = None, *, size: int = 16
    ) -> Self:
        if caller.idempotency_key is None:
            return cls(None)
        key = root.digest("idempotency", caller.idempotency_key, size=size)
        if request is None:
            return cls(key)
        body = request.model_dump_json(exclude=_NOT_IN_A_DIGEST)
        return cls(key, root.digest("request", body, size=size))

    def has_key(self, stored_key: str | None) -> bool:
        return self.key is not None and self.key == stored_key

    def repeats(self, stored_key: str | None, stored_body: str | None) -> bool:
        """Say whether this request is a retry of the one that stored these digests.

        Raises:
            IdempotencyConflictError: The key is the same, but the body differs.
        """
        if self.has_key(stored_key):
            self.require_same_body(stored_body)
        return self.has_key(stored_key)

    def require_same_body(self, stored_body: str | None) -> None:
        """Raise IdempotencyConflictError if the body differs from the one stored under this key."""
        if self.body != stored_body:
            raise IdempotencyConflictError


class Replay(NamedTuple):
    done: str | None = None
    """What the request's first run recorded about its change. None if this is the first run."""
    key: Key | None = None
    body: str = ""
    now: int = 0

    def recording(self, changed: str, *, life: int = DAY) -> list[Put]:
        """Make the receipt's write, which fails if a simultaneous copy of the request was first."""
        item = {"changed": changed, "body": self.body, "ttl": self.now + life}
        is_free = f"{ABSENT} OR #ttl <= :now"
        return [Put(self.key, item, when=[is_free], values={"now": self.now})] if self.key else []


@dataclass(frozen=True)
class Replays:
    table: Table
    root: RootKey
    clock: Clock

    def run(
        self,
        caller: Caller,
        operation: str,
        target: str,
        request: Request,
        *,
        first: Callable[[Replay], T],
        again: Callable[[str], T],
    ) -> T:
        """Make a change with `first`, or answer its retry with `again`, from what was recorded.

        `first` must put `Replay.recording` in its transaction, and is rerun if a condition fails.
        """

        def attempt() -> T:
            replay = self.of(caller, operation, target, request)
            if replay.done is not None:
                return again(replay.done)
            try:
                return first(replay)
            except UnavailableError:
                raise
            except RefusedError:
                # A simultaneous copy of this request may have caused the refusal by succeeding.
                if (done := self.of(caller, operation, target, request).done) is None:
                    raise
                return again(done)

        return until_settled(attempt)

    def of(self, caller: Caller, operation: str, target: str, request: Request) -> Replay:
        """Look for an earlier run of the request. Without an Idempotency-Key, nothing is read.

        Raises:
            IdempotencyConflictError: The key was used on this target with another body.
        """
        if caller.idempotency_key is None:
            return Replay()
        named = self.root.digest("replay", caller.idempotency_key, operation, target)
        fields = request.model_dump_json(exclude=_NOT_IN_A_RECEIPT, exclude_unset=True)
        key, body, now = (
            Key(f"replay#{named}"),
            self.root.digest("request", fields),
            self.clock.now(),
        )
        receipt = self.table.get(key)
        if receipt.get("ttl", 0) <= now:
            return Replay(None, key, body, now)
        if receipt["body"] != body:
            raise IdempotencyConflictError
        return Replay(receipt["changed"])
