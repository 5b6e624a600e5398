"""Jobs: work that a request leaves in the table for the worker, in its own transaction."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from pydantic import Field

from onetime.abuse.budgets import Spender
from onetime.abuse.captcha import Clearance, Standing
from onetime.core.caller import Caller
from onetime.core.clock import DAY
from onetime.core.models import Model
from onetime.core.table import ConditionFailedError, Table, new_marker
from onetime.core.writes import PRESENT, Delete, Key, Put, Update, Write

JOB_PREFIX = "job#"
CLAIM_SECONDS = 30
"""Longer than the worker can run."""

_FOR_OWNERS = ("recover_by_email", "recover_by_sms", "notice")


class RetryLaterError(Exception):
    """The job is not done, and may go through later. Says why."""


class JobDroppedError(Exception):
    """There is nothing to do, or no longer. Says why."""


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
    """The address had such a message too recently."""

    def __init__(self, free_at: int, about: Mapping[str, str]) -> None:
        super().__init__("waited_too_long", about)
        self.free_at = free_at


class Job(Model):
    id: str = Field(default_factory=lambda: secrets.token_hex(16))
    kind: str
    data: dict[str, str]
    created_at: int
    expires_at: int
    delay: int = 0
    """How long it has had to wait for its turn. That moves its deadline too."""
    seed: str = Field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)
    """With the root key, this yields the same secret on every attempt."""
    public_url: str = ""
    locales: list[str] = []
    anonymous: bool = False
    """It was asked for without the admin key."""
    standing: Standing = Standing.NO_CAPTCHA
    handed_over: dict[str, int] | None = None
    """Set just before a message that must not be repeated leaves, with what a retry needs."""

    @classmethod
    def asked_by(
        cls,
        caller: Caller,
        kind: str,
        data: dict[str, str],
        *,
        now: int,
        life: int,
        clearance: Clearance | None = None,
    ) -> Self:
        return cls(
            kind=kind,
            data=data,
            created_at=now,
            expires_at=now + life,
            public_url=caller.public_url,
            locales=list(caller.locales),
            anonymous=not caller.is_backend,
            standing=clearance.standing if clearance else Standing.NO_CAPTCHA,
        )

    @property
    def due_at(self) -> int:
        return self.created_at + self.delay

    @property
    def deadline(self) -> int:
        return self.expires_at + self.delay

    def recording(self) -> Put:
        """Make the write for a transaction. Repeated alone, it could revive a finished job."""
        # It outlasts its message in the dead-letter queue, so that a redrive can report on it.
        item = self.model_dump(exclude_none=True) | {"ttl": self.expires_at + 15 * DAY}
        return Put(_key(self.id), item)


def spender_of(kind: str, *, anonymous: bool) -> Spender:
    """Say whose share of the budget a kind of job spends."""
    if not anonymous:
        return Spender.BACKEND
    return Spender.OWNER if kind in _FOR_OWNERS else Spender.PUBLIC


@dataclass(frozen=True)
class JobStore:
    table: Table

    def claim(self, job_id: str, now: int) -> Job | None:
        """Take a job, or return None if it is done. SQS can hand one to two workers at once."""
        marker = new_marker()
        unclaimed = "attribute_not_exists(#claim) OR #claimed_until <= :now OR #claim = :marker"
        write = Update(
            _key(job_id),
            "SET #claim = :marker, #claimed_until = :until",
            when=[PRESENT, unclaimed],
            values={"marker": marker, "until": now + CLAIM_SECONDS, "now": now},
        )
        try:
            return Job.model_validate(self.table.update(write))
        except ConditionFailedError as error:
            if error.item:
                raise RetryLaterError("claimed") from None
            return None

    def mark_handed_over(self, job: Job, notes: dict[str, int]) -> None:
        self.table.update(
            Update(_key(job.id), "SET #handed_over = :notes", values={"notes": notes})
        )

    def unmark_handed_over(self, job: Job) -> None:
        self.table.update(Update(_key(job.id), "REMOVE #handed_over"))

    def postpone(self, job: Job, until: int) -> None:
        values = {"delay": until - job.created_at}
        self.table.update(Update(_key(job.id), "SET #delay = :delay REMOVE #claim", values=values))

    def keep(self, write: Put) -> None:
        """Store what a job has to report, and leave the job as it is."""
        self.table.put(write)

    def finish(self, job: Job, *also: Write) -> None:
        """Delete the job, and any address in it."""
        if also:
            self.table.transact(Delete(_key(job.id)), *also)
        else:
            self.table.delete(Delete(_key(job.id)))


def _key(job_id: str) -> Key:
    return Key(JOB_PREFIX + job_id)
