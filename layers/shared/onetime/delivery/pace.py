"""How often one address gets one kind of mail, so that nobody can flood an inbox."""

from dataclasses import dataclass

from onetime.core.clock import DAY, HOUR
from onetime.core.documents import Document
from onetime.core.policy import LinkPolicy
from onetime.core.table import Table
from onetime.core.writes import Key, Put
from onetime.delivery.jobs import Job


class TooSoonError(Exception):
    def __init__(self, wait: int) -> None:
        super().__init__("The address had such a mail recently.")
        self.wait = wait


class _RecentMails(Document):
    asked_at: dict[str, int] = {}
    """By job, so that a retried job keeps the place that it has."""


@dataclass(frozen=True)
class Pace:
    """Goes by when mails were asked for, so that a slow queue changes nobody's limit."""

    table: Table
    policy: LinkPolicy

    def taking(self, recipient_id: str, kind: str, job: Job) -> Put:
        """Make the write that takes a place for the job's mail, or raise TooSoonError."""
        key, recent = self._read(recipient_id, kind)
        now = job.created_at
        others = {name: at for name, at in recent.asked_at.items() if at > now - HOUR}
        if job.id not in others:
            times = sorted(others.values(), reverse=True)
            free_at = [at + self.policy.pause for at in times if abs(now - at) < self.policy.pause]
            free_at += [at + HOUR for at in times[self.policy.mails_per_hour - 1 :][:1]]
            if free_at:
                raise TooSoonError(max(free_at) - now)
        updated = recent.model_copy(update={"asked_at": others | {job.id: now}})
        return updated.saving(key, keep_until=now + DAY)

    def refunding(self, recipient_id: str, kind: str, job: Job) -> Put:
        key, recent = self._read(recipient_id, kind)
        others = {name: at for name, at in recent.asked_at.items() if name != job.id}
        updated = recent.model_copy(update={"asked_at": others})
        return updated.saving(key, keep_until=job.created_at + DAY)

    def _read(self, recipient_id: str, kind: str) -> tuple[Key, _RecentMails]:
        key = Key(f"to#{recipient_id}", f"pace#{kind}")
        return key, _RecentMails.model_validate(self.table.get(key))
