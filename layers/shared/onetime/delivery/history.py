"""What became of the last week's messages, for support. It holds no address and no text."""

from dataclasses import dataclass
from typing import Literal, Self

from onetime.core import telemetry
from onetime.core.clock import DAY
from onetime.core.errors import UnavailableError
from onetime.core.models import Model
from onetime.core.table import Table, new_marker
from onetime.core.writes import ABSENT, Key, Put
from onetime.delivery.messages import Outcome, Receipt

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

    @classmethod
    def of(cls, receipt: Receipt, kind: str, at: int) -> Self:
        return cls(
            at=at,
            kind=kind,
            outcome=receipt.outcome,
            provider_id=receipt.provider_id,
            reason=receipt.reason,
        )


class Report(Model):
    """What the provider has said about a message since."""

    provider_id: str
    fate: Fate
    reason: str | None = None
    at: int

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


@dataclass(frozen=True)
class History:
    table: Table

    def note(self, recipient_id: str, handover: Handover) -> None:
        """Note a worker's message if the store allows. Failing here would send it twice."""
        key = Key(f"to#{recipient_id}", f"sent#{handover.at}#{new_marker()}")
        item = {"history": pack("", handover), "ttl": handover.at + REMEMBERED}
        try:
            self.table.put(Put(key, item))
        except UnavailableError as error:
            telemetry.record_fault(error, error.reason)

    def handovers(self, recipient_id: str, now: int) -> list[Handover]:
        items = self.table.query(f"to#{recipient_id}")
        found = (handover for item in items for handover in unpack(item.get("history", "")))
        return sorted((h for h in found if h.at > now - REMEMBERED), key=lambda h: h.at)

    def could_have_sent(self, recipient_id: str, provider_id: str) -> bool:
        """Say whether a message is this stack's, or may be one whose id never came back."""
        items = self.table.query(f"to#{recipient_id}")
        found = (handover for item in items for handover in unpack(item.get("history", "")))
        return any("lease" in item for item in items) or any(
            handover.provider_id == provider_id or handover.outcome is Outcome.UNKNOWN
            for handover in found
        )

    def latest_report(self, provider_id: str) -> Report | None:
        reports = map(Report.model_validate, self.table.query(f"report#{provider_id}"))
        return max(reports, key=lambda report: FATES.index(report.fate), default=None)
