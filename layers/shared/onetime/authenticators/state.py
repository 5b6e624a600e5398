"""What is stored about one person's authenticator app. No secret in it can be read."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from onetime.core.clock import DAY
from onetime.core.keys import RootKey
from onetime.core.models import Model
from onetime.outbox.events import DomainEvent
from onetime.storage.table import Document
from onetime.storage.writes import Key

BACKUP_CODES = 10
_TIME_TO_CONFIRM = DAY
_TELL_EVERY = 10

Change = Literal["added", "replaced", "removed"]


class App(Model):
    nonce: str
    """With the root key, this yields the secret and the backup codes."""
    imported: str | None = Field(None, repr=False)
    """The sealed `otpauth:` link of an app that another system set up. It replaces the secret."""
    confirmed_at: int
    used_steps: list[int] = []
    """The latest few time steps whose codes were accepted, so that no code works twice."""
    used_backups: list[int] = []

    @property
    def backup_codes_left(self) -> int:
        return BACKUP_CODES - len(self.used_backups)


class Shown(Model):
    """A secret that an app may have scanned."""

    nonce: str
    at: int

    @property
    def until(self) -> int:
        return self.at + _TIME_TO_CONFIRM


class Offered(Shown):
    """A secret that has been shown, and becomes the app once a right code confirms it."""

    earlier: list[Shown] = []
    """The secrets that the same set-up showed before it was reloaded, oldest first."""
    key: str | None = None
    """Digest of the request's Idempotency-Key."""
    session_id: str | None = None
    """On an account, only the session that asked for it can confirm it."""
    misses: list[int] = []
    wait_until: int = 0

    def confirmable(self, now: int) -> list[Shown]:
        shown = [*self.earlier, Shown(nonce=self.nonce, at=self.at)]
        return [secret for secret in shown if now < secret.until]


class Success(Model):
    """The latest right code, kept so that a retry of its request is a success again."""

    request: str
    """Digest of the Idempotency-Key, the use and the code."""
    at: int
    confirmed: bool


class Authenticator(Model):
    app: App | None = None
    offered: Offered | None = None
    misses: list[int] = []
    """The times of the last day's wrong codes."""
    wait_until: int = 0
    misses_in_a_row: int = 0
    latest: Success | None = None

    def on_offer(self, now: int) -> Offered | None:
        return self.offered if self.offered and now < self.offered.until else None

    def change_to(self, new: "Authenticator") -> Change | None:
        before, after = (side.app and side.app.nonce for side in (self, new))
        if before == after:
            return None
        return "removed" if after is None else "replaced" if before else "added"

    def is_guessed_at_in(self, new: "Authenticator") -> bool:
        """Say whether to warn of guessing: a wait has begun, or ten more misses came in a row."""
        is_patient = new.misses_in_a_row // _TELL_EVERY > self.misses_in_a_row // _TELL_EVERY
        return new.app is not None and (new.wait_until > self.wait_until or is_patient)


class SubjectRecord(Document):
    """The stored authenticator of a team's own user. An account's is in the account's item."""

    authenticator: Authenticator = Field(default_factory=Authenticator)


def subject_id(subject: str, root: RootKey) -> str:
    return root.digest("authenticator-subject", subject)


def subject_key(subject: str, root: RootKey) -> Key:
    return Key(f"authenticator#{subject_id(subject, root)}")


def events_between(
    old: Authenticator, new: Authenticator, now: int, **whose: str
) -> Iterator[DomainEvent]:
    if change := old.change_to(new):
        yield DomainEvent.of("authenticator.changed", at=now, event_id=None, change=change, **whose)
    if old.is_guessed_at_in(new):
        wait = max(0, new.wait_until - now)
        yield DomainEvent.of("authenticator.guessed", at=now, event_id=None, wait=wait, **whose)
