"""The password that recovery sends by SMS. It opens one login, which can only set a new one."""

from onetime.codes.state import Condition, Misses
from onetime.core.clock import DAY, HOUR
from onetime.core.keys import RootKey
from onetime.core.models import Model
from onetime.core.policy import RecoveryPolicy
from onetime.core.typed_text import without_separators

LONG_DIGITS = 14
"""Too long to guess, so misses are not capped and a stranger's cannot end the password."""
_LONGEST_GAP = 3 * HOUR


class TemporaryPassword(Model):
    answer: str
    """The password's digest."""
    issued_at: int
    expires_at: int
    long: bool = False
    accepted: bool = False
    """The provider accepted the SMS."""
    provider: str | None = None
    asked_from: str | None = None
    """Digest of the source that asked for the recovery."""
    unused_before: int = 0
    """How many passwords in a row were sent before this one, and never used."""
    failures: list[str] = []
    """A marker for each failed login since the password was issued, up to the policy's cap."""
    failed_at: int = 0
    used_at: int | None = None
    used_key: str | None = None
    """Digest of the Idempotency-Key of the login that used it."""

    def takes_guesses(self, most_failures: int, now: int) -> bool:
        return (self.long or len(self.failures) < most_failures) and self.expires_at > now

    def works(self, most_failures: int, now: int) -> bool:
        return self.condition(most_failures, now) == "live"

    def condition(self, most_failures: int, now: int) -> Condition:
        if self.used_at is not None:
            return "used"
        if self.expires_at <= now:
            return "expired"
        return "live" if self.takes_guesses(most_failures, now) else "attempts_exceeded"

    def unused_with_this_one(self, now: int) -> int:
        """Count the unused passwords in a row. A use, or a day without a request, resets that."""
        return self.unused_before + 1 if self.used_at is None and now < self.issued_at + DAY else 0

    def replaceable_at(self, policy: RecoveryPolicy) -> int:
        """Say when another may be sent. Anyone can ask, so the gap doubles while none is used."""
        doublings = self.unused_before + 1 - policy.sends
        gap = min(policy.window << min(doublings, 10), _LONGEST_GAP) if doublings >= 0 else 0
        return self.issued_at + max(policy.pause, gap)

    @property
    def misses(self) -> Misses:
        return Misses(last_at=self.failed_at, count=len(self.failures))


def temporary_password_digest(root: RootKey, account_id: str, typed: str) -> str:
    return root.digest("temporary-password", account_id, without_separators(typed))
