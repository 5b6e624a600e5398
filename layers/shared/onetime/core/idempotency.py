"""Tells a retry from a new request.

A flow stores the two digests on the item that its request makes, and asks about them later.
"""

from dataclasses import dataclass
from typing import Self

from onetime.core.caller import Caller
from onetime.core.errors import IdempotencyConflictError
from onetime.core.keys import RootKey
from onetime.core.models import Request

# These decide only which limits apply, so they may differ between two attempts at one request.
_NOT_COMPARED = {"captcha_token", "recipient_token", "trusted"}


@dataclass(frozen=True)
class Idempotency:
    key: str | None
    """Digest of the Idempotency-Key. None if the request has none, and so repeats nothing."""
    body: str | None = None
    """Digest of the request, where a repeat has to match that too."""

    @classmethod
    def of(
        cls, caller: Caller, root: RootKey, request: Request | None = None, *, size: int = 16
    ) -> Self:
        if caller.idempotency_key is None:
            return cls(None)
        key = root.digest("idempotency", caller.idempotency_key, size=size)
        if request is None:
            return cls(key)
        body = request.model_dump_json(exclude=_NOT_COMPARED)
        return cls(key, root.digest("request", body, size=size))

    def has_key(self, stored_key: str | None) -> bool:
        return self.key is not None and self.key == stored_key

    def repeats(self, stored_key: str | None, stored_body: str | None) -> bool:
        """Say whether this request is a retry of the one that stored these digests.

        Raises:
            IdempotencyConflictError: It has that request's key and another body.
        """
        if self.has_key(stored_key):
            self.require_same_body(stored_body)
        return self.has_key(stored_key)

    def require_same_body(self, stored_body: str | None) -> None:
        """For an item that was found by this request's key."""
        if self.body != stored_body:
            raise IdempotencyConflictError
