"""Jobs that a request stores for the worker, and the errors that say how a job ended."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, Generic

from pydantic import Field, SerializeAsAny
from typing_extensions import TypeVar

from onetime.abuse.captcha import CaptchaResult, CaptchaStatus
from onetime.core.caller import Caller, current_public_url
from onetime.core.clock import DAY
from onetime.core.errors import UnavailableError
from onetime.core.keys import RootKey
from onetime.core.models import DEFAULT_BRAND, Model, StoredBrand
from onetime.storage.table import ConditionFailedError, Table, new_marker
from onetime.storage.writes import PRESENT, Delete, Item, Key, Put, Update, Write

JOB_PREFIX = "job#"
PACE = "pace"
CLAIM_SECONDS = 30
"""Longer than the worker can run, so a claim never lapses while its job is running."""
_BULK_WAITS_FOR = 7 * DAY


class RetryLaterError(Exception):
    """The job is not done, and may succeed later. The error's text says why."""


class JobDroppedError(Exception):
    """The job has nothing to do. `names` may hold a recipient's digest, for support's records."""

    def __init__(self, reason: str, *names: str) -> None:
        super().__init__(reason)
        self.names = names


class NotSentError(Exception):
    """A job's message was not sent. `about` identifies it in the `delivery.failed` event."""

    def __init__(self, reason: str, about: Mapping[str, str]) -> None:
        super().__init__(reason)
        self.about = about


class UndeliverableError(NotSentError):
    """The message can never be sent, so the job is given up."""


class SendAgainError(NotSentError):
    """The provider could not be reached or gave no answer, so another attempt may succeed."""


class WaitForTurnError(NotSentError):
    """The address had such a message too recently, a budget is spent, or a provider throttles."""

    def __init__(self, free_at: int, about: Mapping[str, str], cause: str = PACE) -> None:
        super().__init__("waited_too_long", about)
        self.cause = cause
        self.free_at = free_at


class Work(Model):
    """What one kind of job needs to know. Each kind is a subclass."""

    kind: ClassVar[str]
    """The name under which this kind of job is stored."""
    for_owner: ClassVar[bool] = False
    """True if the message can go only to an address that is already on an account."""
    is_bulk: ClassVar[bool] = False
    """True for jobs that come in thousands and can wait for days. They have their own queue."""
    is_timer: ClassVar[bool] = False
    """True for jobs that send nothing. Their own queue keeps them on time despite any backlog."""

    def names(self, root: RootKey) -> list[str]:
        """Return the digests of the address and the login that the job's request named."""
        return []


WorkT = TypeVar("WorkT", bound=Work, default=Work, covariant=True)


class Job(Model, Generic[WorkT]):
    id: str = Field(default_factory=lambda: secrets.token_hex(16))
    data: SerializeAsAny[WorkT]
    created_at: int
    expires_at: int
    delay: int = 0
    """The seconds by which the job has been postponed. Its deadline moves by as much."""
    seed: str = Field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)
    """With the root key, this yields the same secret on every attempt."""
    public_url: str = Field(default_factory=lambda: current_public_url.get())
    locales: list[str] = []
    brand: StoredBrand = DEFAULT_BRAND
    anonymous: bool = False
    """True if the request had no API key."""
    standing: CaptchaStatus = CaptchaStatus.NO_CAPTCHA
    """The captcha status of the job's request."""
    place_at_source: str | None = None
    """The source's counter to refund when the job's link is confirmed."""
    asked_from: str | None = None
    """Digest of the source that asked for the message. A new password must work from there."""
    recipient_id: str | None = None
    """Whom the job's link goes to. Set once its mail has had to wait."""
    handed_over: dict[str, int] | None = None
    """Set just before sending a message that must not go twice. Holds what a retry needs."""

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
            locales=list(caller.locales),
            brand=caller.brand,
            anonymous=not caller.is_backend,
            standing=captcha.status if captcha else CaptchaStatus.NO_CAPTCHA,
            place_at_source=place_at_source,
        )

    @property
    def of_use_until(self) -> int:
        """The time until which the job's message may wait for room in a budget."""
        return self.created_at + _BULK_WAITS_FOR if self.data.is_bulk else self.expires_at

    @property
    def due_at(self) -> int:
        return self.created_at + self.delay

    @property
    def deadline(self) -> int:
        return self.expires_at + self.delay

    @property
    def kept_until(self) -> int:
        """The item outlives its task in the dead-letter queue, so that a redrive can report it."""
        return self.expires_at + 15 * DAY

    def recording(self) -> Put:
        """Make the write. Use a transaction: a retried plain write could revive a finished job."""
        more = {"kind": self.data.kind, "ttl": self.kept_until}
        return Put(job_key(self.id), self.model_dump(exclude_none=True) | more)


def job_key(job_id: str) -> Key:
    return Key(JOB_PREFIX + job_id)


def handing_over(job: Job, notes: dict[str, int]) -> Update:
    return Update(job_key(job.id), "SET #handed_over = :notes", values={"notes": notes})


def taking_back(job: Job) -> Update:
    """Make the write that clears `handed_over`, once the message has certainly not left."""
    return Update(job_key(job.id), "REMOVE #handed_over")


@dataclass(frozen=True)
class JobStore:
    table: Table

    def claim(self, job_id: str, now: int) -> Item | None:
        """Claim a job, or return None if it is done. SQS may deliver a task to two workers."""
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
        """Return the job if it is unfinished and has not been postponed beyond `due_by`."""
        item = self.table.get(job_key(job_id))
        return item if item and item.get("created_at", 0) + item.get("delay", 0) <= due_by else None

    def postpone(self, job: Job, until: int) -> None:
        write = Update(
            job_key(job.id),
            "SET #delay = :delay REMOVE #claim",
            when=[PRESENT],
            values={"delay": until - job.created_at},
        )
        with suppress(ConditionFailedError):  # A request has cancelled the job meanwhile.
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
        """Delete the job, and with it any address that it holds."""
        if also:
            self.table.transact(Delete(job_key(job.id)), *also)
        else:
            self.table.delete(Delete(job_key(job.id)))
