"""Jobs: work that a request leaves in the table for the worker, in its own transaction."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, Generic

from pydantic import Field, SerializeAsAny
from typing_extensions import TypeVar

from onetime.abuse.captcha import CaptchaResult, CaptchaStatus
from onetime.core.caller import Caller
from onetime.core.clock import DAY
from onetime.core.errors import UnavailableError
from onetime.core.keys import RootKey
from onetime.core.models import Model
from onetime.storage.table import ConditionFailedError, Table, new_marker
from onetime.storage.writes import PRESENT, Delete, Item, Key, Put, Update, Write

JOB_PREFIX = "job#"
PACE = "pace"
_BULK_WAITS_FOR = 7 * DAY

CLAIM_SECONDS = 30
"""Longer than the worker can run."""


class RetryLaterError(Exception):
    """The job is not done, and may go through later. Says why."""


class JobDroppedError(Exception):
    """There is nothing to do, or no longer. Says why, and may name a recipient's digest."""

    def __init__(self, reason: str, *names: str) -> None:
        super().__init__(reason)
        self.names = names


class NotSentError(Exception):
    """A message is due and has not gone. `about` names it, for `delivery.failed`."""

    def __init__(self, reason: str, about: Mapping[str, str]) -> None:
        super().__init__(reason)
        self.about = about


class UndeliverableError(NotSentError):
    """It will never go."""


class SendAgainError(NotSentError):
    """The provider was busy or gave no answer, so another attempt may do."""


class WaitForTurnError(NotSentError):
    """The address had such a message too recently, or a budget is spent."""

    def __init__(self, free_at: int, about: Mapping[str, str], cause: str = PACE) -> None:
        super().__init__("waited_too_long", about)
        self.cause = cause
        self.free_at = free_at


class Work(Model):
    """What one kind of job needs to know. Each kind is a subclass."""

    kind: ClassVar[str]
    """Its name in the table."""
    for_owner: ClassVar[bool] = False
    """Its message can go only to an address that is already on an account."""
    is_bulk: ClassVar[bool] = False
    """It comes in thousands and nobody is waiting for it, so it queues apart and can wait long."""
    is_timer: ClassVar[bool] = False
    """It sends no message, and has to run on time however much mail is waiting."""

    def names(self, root: RootKey) -> list[str]:
        """Return the digests of the address and the login that its request named."""
        return []


WorkT = TypeVar("WorkT", bound=Work, default=Work, covariant=True)


class Job(Model, Generic[WorkT]):
    id: str = Field(default_factory=lambda: secrets.token_hex(16))
    data: SerializeAsAny[WorkT]
    created_at: int
    expires_at: int
    delay: int = 0
    """How long it has had to wait for its turn. That moves its deadline too."""
    seed: str = Field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)
    """With the root key, this yields the same secret on every attempt."""
    public_url: str = ""
    locales: list[str] = []
    anonymous: bool = False
    """It was asked for without an API key."""
    standing: CaptchaStatus = CaptchaStatus.NO_CAPTCHA
    place_at_source: str | None = None
    """What the confirmation of its link gives back to the source that asked."""
    asked_from: str | None = None
    """Digest of the source that asked for a recovery, where the new password has to work."""
    handed_over: dict[str, int] | None = None
    """Set just before a message that must not be repeated leaves, with what a retry needs."""

    @staticmethod
    def asked_by(
        caller: Caller,
        data: Work,
        *,
        now: int,
        life: int,
        captcha: CaptchaResult | None = None,
        place_at_source: str | None = None,
    ) -> "Job":
        return Job(
            data=data,
            created_at=now,
            expires_at=now + life,
            public_url=caller.public_url,
            locales=list(caller.locales),
            anonymous=not caller.is_backend,
            standing=captcha.status if captcha else CaptchaStatus.NO_CAPTCHA,
            place_at_source=place_at_source,
        )

    @property
    def of_use_until(self) -> int:
        """How long its message may wait for a budget."""
        return self.created_at + _BULK_WAITS_FOR if self.data.is_bulk else self.expires_at

    @property
    def due_at(self) -> int:
        return self.created_at + self.delay

    @property
    def deadline(self) -> int:
        return self.expires_at + self.delay

    def recording(self) -> Put:
        """Make the write. Use a transaction: a retried plain write could revive a finished job."""
        # It outlasts its message in the dead-letter queue, so that a redrive can report on it.
        more = {"kind": self.data.kind, "ttl": self.expires_at + 15 * DAY}
        return Put(job_key(self.id), self.model_dump(exclude_none=True) | more)


def job_key(job_id: str) -> Key:
    return Key(JOB_PREFIX + job_id)


def handing_over(job: Job, notes: dict[str, int]) -> Update:
    return Update(job_key(job.id), "SET #handed_over = :notes", values={"notes": notes})


def taking_back(job: Job) -> Update:
    """Make the write that says that the message has certainly not left."""
    return Update(job_key(job.id), "REMOVE #handed_over")


@dataclass(frozen=True)
class JobStore:
    table: Table

    def claim(self, job_id: str, now: int) -> Item | None:
        """Take a job, or return None if it is done. SQS can hand one to two workers at once."""
        marker = new_marker()
        unclaimed = "attribute_not_exists(#claim) OR #claimed_until <= :now OR #claim = :marker"
        write = Update(
            job_key(job_id),
            "SET #claim = :marker, #claimed_until = :until",
            when=[PRESENT, unclaimed],
            values={"marker": marker, "until": now + CLAIM_SECONDS, "now": now},
        )
        try:
            return self.table.update(write)
        except ConditionFailedError as error:
            if error.item:
                raise RetryLaterError("claimed") from None
            return None

    def find_undone(self, job_id: str, due_by: int) -> Item | None:
        """Return a job that is still there, unless it has been put off to a later turn."""
        item = self.table.get(job_key(job_id))
        return item if item and item.get("created_at", 0) + item.get("delay", 0) <= due_by else None

    def postpone(self, job: Job, until: int) -> None:
        write = Update(
            job_key(job.id),
            "SET #delay = :delay REMOVE #claim",
            when=[PRESENT],
            values={"delay": until - job.created_at},
        )
        with suppress(ConditionFailedError):  # A request has called the job off.
            self.table.update(write)

    def call_off(self, job_id: str, now: int) -> None:
        """Delete a job, or raise UnavailableError while a worker has it."""
        unclaimed = "attribute_not_exists(#claim) OR #claimed_until <= :now"
        try:
            self.table.delete(Delete(job_key(job_id), when=[unclaimed], values={"now": now}))
        except ConditionFailedError:
            detail = "A message is being sent there. Try again in a moment."
            raise UnavailableError("sending", detail) from None

    def report(self, write: Put) -> None:
        """Store an event about a job that is not finished."""
        self.table.put(write)

    def finish(self, job: Job, *also: Write) -> None:
        """Delete the job, and any address in it."""
        if also:
            self.table.transact(Delete(job_key(job.id)), *also)
        else:
            self.table.delete(Delete(job_key(job.id)))
