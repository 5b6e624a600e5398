"""Refusal codes, the errors that carry them, and the error for a bad configuration."""

from enum import StrEnum
from typing import Self


class Refusal(StrEnum):
    """The stable codes that clients switch on."""

    ALREADY_IMPORTED = "ALREADY_IMPORTED"
    ALREADY_REDEEMED = "ALREADY_REDEEMED"
    ALREADY_USED = "ALREADY_USED"
    ATTEMPTS_EXCEEDED = "ATTEMPTS_EXCEEDED"
    CAMPAIGN_EXISTS = "CAMPAIGN_EXISTS"
    CAMPAIGN_FULL = "CAMPAIGN_FULL"
    CAPTCHA_REQUIRED = "CAPTCHA_REQUIRED"
    CODE_INVALID = "CODE_INVALID"
    CODE_REQUIRED = "CODE_REQUIRED"
    CODE_SPACE_EXHAUSTED = "CODE_SPACE_EXHAUSTED"
    CODE_TAKEN = "CODE_TAKEN"
    DELIVERY_FAILED = "DELIVERY_FAILED"
    DESTINATION_NOT_ALLOWED = "DESTINATION_NOT_ALLOWED"
    EXPIRED = "EXPIRED"
    FORBIDDEN = "FORBIDDEN"
    IDEMPOTENCY_CONFLICT = "IDEMPOTENCY_CONFLICT"
    INTERNAL_ERROR = "INTERNAL_ERROR"
    INVALID_CREDENTIALS = "INVALID_CREDENTIALS"
    INVALID_RECIPIENT = "INVALID_RECIPIENT"
    INVALID_REQUEST = "INVALID_REQUEST"
    LINK_INVALID = "LINK_INVALID"
    LOGIN_TAKEN = "LOGIN_TAKEN"
    NOT_FOUND = "NOT_FOUND"
    ORIGIN_NOT_ALLOWED = "ORIGIN_NOT_ALLOWED"
    PASSWORD_REQUIRED = "PASSWORD_REQUIRED"  # noqa: S105
    PROOF_INVALID = "PROOF_INVALID"
    RATE_LIMITED = "RATE_LIMITED"
    SEND_LIMIT_EXCEEDED = "SEND_LIMIT_EXCEEDED"
    SIGN_UP_CLOSED = "SIGN_UP_CLOSED"
    SUPERSEDED = "SUPERSEDED"
    TOO_GUESSABLE = "TOO_GUESSABLE"
    TOO_LARGE = "TOO_LARGE"
    UNAUTHORIZED = "UNAUTHORIZED"
    UNAVAILABLE = "UNAVAILABLE"
    WEAK_PASSWORD = "WEAK_PASSWORD"  # noqa: S105
    WRONG_CODE = "WRONG_CODE"


class RefusedError(Exception):
    """A request that will not be carried out.

    The caller sees `code`, `detail` and `fields`. Only the logs see `reason`, so it can be exact
    where the answer has to stay vague.
    """

    def __init__(self, code: Refusal, detail: str, *, reason: str = "", **fields: object) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.reason = reason or code.lower()
        self.fields = fields
        self.longest_wait = self.wait
        """The wait that is enough even if nobody else makes room."""

    @property
    def wait(self) -> int:
        """The seconds after which the request may go through. 0 if waiting does not help."""
        seconds = self.fields.get("retry_after")
        return seconds if isinstance(seconds, int) else 0

    def showing(self, reason: str) -> Self:
        """Add a public `reason` to the answer, so that a client can choose its own wording."""
        self.fields["reason"] = reason
        return self


class UnavailableError(RefusedError):
    """A dependency such as the table gave no answer, so the request is refused."""

    def __init__(self, reason: str, detail: str = "") -> None:
        detail = detail or "The service cannot decide this right now. Try again in a moment."
        super().__init__(Refusal.UNAVAILABLE, detail, reason=reason)


class RateLimitedError(RefusedError):
    def __init__(self, reason: str, *, wait: int, soon: int | None = None) -> None:
        """`soon` is a shorter wait to tell the caller, if others' confirmations may make room."""
        told = min(wait, soon or wait)
        detail = f"There have been too many requests like this one. Try again in {told} seconds."
        super().__init__(Refusal.RATE_LIMITED, detail, reason=reason, retry_after=told)
        self.longest_wait = wait


class IdempotencyConflictError(RefusedError):
    def __init__(self, *, in_flight: bool = False) -> None:
        detail = (
            "A request with this Idempotency-Key is still running. Retry in a moment."
            if in_flight
            else "This Idempotency-Key was used with another body. Use a new key for a new request."
        )
        super().__init__(Refusal.IDEMPOTENCY_CONFLICT, detail)


class ConfigurationError(Exception):
    """The policy or a stack parameter cannot work."""
