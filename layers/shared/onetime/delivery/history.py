"""What became of the last week's messages, for support. It holds no address and no text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

from onetime.core.clock import DAY, MINUTE
from onetime.core.models import Model
from onetime.providers.port import Outcome, Receipt
from onetime.storage.items import Item
from onetime.storage.table import Table, new_marker
from onetime.storage.writes import ABSENT, Key, Put

REMEMBERED = 7 * DAY
_MOST_PACKED = 20

Fate = Literal["delayed", "delivered", "failed", "complained"]
FATES: tuple[Fate, ...] = ("delayed", "delivered", "failed", "complained")
"""Reports come in any order. Of two for one message, the later in this list holds."""


class Handover(Model):
    at: int
    kind: str
    outcome: Outcome
    provider_id: str | None = None
    reason: str | None = None
    about: dict[str, str] | None = None
    """The link or account that a worker's message was for."""

    @classmethod
    def of(
        cls, receipt: Receipt, kind: str, at: int, about: Mapping[str, str] | None = None
    ) -> Self:
        return cls(
            at=at,
            kind=kind,
            outcome=receipt.outcome,
            provider_id=receipt.provider_id,
            reason=receipt.reason,
            about=dict(about) if about else None,
        )


class Report(Model):
    """What the provider has said about a message since."""

    provider_id: str
    fate: Fate
    reason: str | None = None
    at: int

    @property
    def is_final(self) -> bool:
        """After any other bounce the mail may have arrived: an out-of-office reply is one."""
        return not (self.reason or "").startswith(("bounce:Transient", "bounce:Undetermined"))

    def recording(self, marker: str, now: int) -> Put:
        """Make the write that fails for a report that has come before."""
        return Put(
            Key(f"report#{self.provider_id}", self.fate),
            self.model_dump(exclude_none=True) | {"marker": marker, "ttl": now + REMEMBERED},
            when=[f"{ABSENT} OR #marker = :marker"],
            values={"marker": marker},
        )


def unpack(packed: str) -> list[Handover]:
    return [Handover.model_validate_json(line) for line in packed.splitlines()]


def pack(packed: str, newest: Handover) -> str:
    """Add to the history that a code's item carries, which saves each send a write."""
    recent = [handover for handover in unpack(packed) if handover.at > newest.at - REMEMBERED]
    kept = [*recent, newest][-_MOST_PACKED:]
    return "\n".join(handover.model_dump_json(exclude_none=True) for handover in kept)


def new_entry(recipient_id: str, now: int) -> Key:
    return Key(f"to#{recipient_id}", f"sent#{now}#{new_marker()}")


def _handovers_in(items: list[Item]) -> list[Handover]:
    found = (handover for item in items for handover in unpack(item.get("history", "")))
    return sorted(found, key=lambda handover: handover.at)


@dataclass(frozen=True)
class History:
    table: Table

    def note(self, entry: Key, handover: Handover) -> None:
        """Write a worker's message down, in place of what the entry said before."""
        item = {"history": pack("", handover), "ttl": handover.at + REMEMBERED}
        self.table.put(Put(entry, item))

    def handovers(self, recipient_id: str, now: int) -> list[Handover]:
        found = _handovers_in(self.table.query(f"to#{recipient_id}"))
        return [handover for handover in found if handover.at > now - REMEMBERED]

    def trace(self, recipient_id: str, provider_id: str, sent_at: int) -> dict[str, str] | None:
        """Say what a reported message was about, or None if it cannot have been this stack's."""
        items = self.table.query(f"to#{recipient_id}")
        handovers = _handovers_in(items)
        for handover in handovers:
            if handover.provider_id == provider_id:
                return handover.about or {}
        # Its id may never have come back, or not yet.
        unanswered = [handover for handover in handovers if handover.outcome is Outcome.UNKNOWN]
        if nearest := min(unanswered, key=lambda h: abs(h.at - sent_at), default=None):
            return (nearest.about or {}) if abs(nearest.at - sent_at) < MINUTE else {}
        return {} if any("lease" in item for item in items) else None

    def latest_report(self, provider_id: str) -> Report | None:
        reports = map(Report.model_validate, self.table.query(f"report#{provider_id}"))
        return max(reports, key=lambda report: FATES.index(report.fate), default=None)
