"""What the worker does to a job's item while it runs the job."""

from contextlib import suppress

from onetime.core.components import component
from onetime.core.errors import UnavailableError
from onetime.outbox.jobs import Job, RetryLaterError, job_key
from onetime.storage.items import Item
from onetime.storage.table import ConditionFailedError, Table, new_marker
from onetime.storage.writes import PRESENT, Delete, Put, Update, Write

CLAIM_SECONDS = 30
"""Longer than the worker can run."""


def handing_over(job: Job, notes: dict[str, int]) -> Update:
    return Update(job_key(job.id), "SET #handed_over = :notes", values={"notes": notes})


def taking_back(job: Job) -> Update:
    """Make the write that says that the message has certainly not left."""
    return Update(job_key(job.id), "REMOVE #handed_over")


@component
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
