"""How often one address gets one kind of message, so that nobody can flood it."""

from dataclasses import dataclass

from onetime.core.clock import DAY, HOUR
from onetime.core.policy import LinkPolicy
from onetime.storage.table import Document, Table, until_settled
from onetime.storage.writes import Key, Put


class TooSoonError(Exception):
    def __init__(self, free_at: int) -> None:
        super().__init__("The address had such a message recently.")
        self.free_at = free_at


@dataclass(frozen=True)
class Rate:
    pause: int
    most: int
    window: int

    @classmethod
    def of_mails(cls, policy: LinkPolicy) -> "Rate":
        return cls(policy.pause, policy.mails_per_hour, HOUR)


@dataclass(frozen=True)
class Turn:
    """One job's claim to send one kind of message to one address, at one moment."""

    recipient_id: str
    kind: str
    job_id: str
    at: int
    rate: Rate
    scope: str = ""
    """A new scope makes earlier messages useless, so they count only for the pause, not the cap."""

    @property
    def key(self) -> Key:
        return Key(f"to#{self.recipient_id}", f"pace#{self.kind}")


class _RecentTurns(Document):
    asked_at: dict[str, int] = {}
    """The time of each turn, by job id, so that a retried job does not wait for itself."""
    scope: str = ""

    def others(self, turn: Turn) -> dict[str, int]:
        earliest = turn.at - max(turn.rate.window, turn.rate.pause)
        return {
            job: at for job, at in self.asked_at.items() if job != turn.job_id and at > earliest
        }

    def replacing(self, turn: Turn, asked_at: dict[str, int], scope: str) -> Put:
        updated = self.but(asked_at=asked_at, scope=scope)
        return updated.saving(turn.key, keep_until=max([turn.at, *asked_at.values()]) + DAY)


@dataclass(frozen=True)
class Pace:
    table: Table

    def taking(self, turn: Turn) -> Put:
        """Make the write that takes the turn, or raise TooSoonError."""
        recent, rate = self._read(turn), turn.rate
        others = recent.others(turn)
        # Jobs run in any order, so another turn can be later than this one.
        free_at = [at + rate.pause for at in others.values() if abs(turn.at - at) < rate.pause]
        if recent.scope != turn.scope:
            others = {}
        times = sorted((at for at in others.values() if at > turn.at - rate.window), reverse=True)
        if len(times) >= rate.most:
            free_at.append(times[rate.most - 1] + rate.window)
        if free_at:
            raise TooSoonError(max(free_at))
        return recent.replacing(turn, others | {turn.job_id: turn.at}, turn.scope)

    def refunding(self, turn: Turn) -> Put:
        recent = self._read(turn)
        return recent.replacing(turn, recent.others(turn), recent.scope)

    def take(self, turn: Turn) -> None:
        until_settled(lambda: self.table.transact(self.taking(turn)))

    def refund(self, turn: Turn) -> None:
        until_settled(lambda: self.table.transact(self.refunding(turn)))

    def _read(self, turn: Turn) -> _RecentTurns:
        return _RecentTurns.model_validate(self.table.get(turn.key))
