"""The password that recovery sends by SMS. It opens one login, which can only set a new one."""

from onetime.codes.lengthening import Misses
from onetime.core.keys import RootKey
from onetime.core.models import Model
from onetime.core.typed_text import without_separators

LONG_DIGITS = 14
"""So many that guessing needs no cap, which leaves a stranger no way to end the password."""


class TemporaryPassword(Model):
    answer: str
    """Its digest."""
    issued_at: int
    expires_at: int
    long: bool = False
    accepted: bool = False
    """The provider took its SMS."""
    provider: str | None = None
    failures: list[str] = []
    """One marker for each of the first failed logins since it was issued."""
    failed_at: int = 0
    used_at: int | None = None
    used_key: str | None = None
    """Digest of the Idempotency-Key of the login that used it."""

    def takes_guesses(self, most_failures: int, now: int) -> bool:
        return (self.long or len(self.failures) < most_failures) and self.expires_at > now

    def works(self, most_failures: int, now: int) -> bool:
        return self.used_at is None and self.takes_guesses(most_failures, now)

    @property
    def misses(self) -> Misses:
        return Misses(last_at=self.failed_at, count=len(self.failures))


def temporary_password_digest(root: RootKey, account_id: str, typed: str) -> str:
    return root.digest("temporary-password", account_id, without_separators(typed))
