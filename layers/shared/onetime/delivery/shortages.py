"""Tells the operator that an allowance has run out: once for each time that it does."""

from onetime.abuse.allowances import Allowance, Allowances, Side
from onetime.core import telemetry
from onetime.core.clock import DAY
from onetime.core.components import component
from onetime.core.errors import UnavailableError
from onetime.core.models import Model
from onetime.core.telemetry import Metric
from onetime.outbox.events import DomainEvent
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import ABSENT, Key, Put

SHORTAGES_PK = "shortages"
_KEPT = 7 * DAY


class Shortage(Model):
    id: str
    target: str
    """The country, or the digits that the range's numbers start with."""
    side: Side
    range_id: str | None = None
    since: int

    @property
    def key(self) -> Key:
        return Key(SHORTAGES_PK, self.id)

    def allowance(self, allowances: Allowances, now: int) -> Allowance:
        if self.range_id:
            return allowances.of_range(self.range_id, self.side, now)
        return allowances.of_country(self.target, self.side, now)


@component
class Shortages:
    table: Table

    def announce(self, shortage: Shortage, *, last_healthy_at: int) -> None:
        """Raise the alarm and the event, unless that was done since it was last healthy."""
        event = DomainEvent.of(
            "sending.held",
            at=shortage.since,
            allowance_id=shortage.id,
            target=shortage.target,
            lane=shortage.side,
        )
        noting = Put(
            shortage.key,
            shortage.model_dump(exclude_none=True) | {"ttl": shortage.since + _KEPT},
            when=[f"{ABSENT} OR #since < :last_healthy_at"],
            values={"last_healthy_at": last_healthy_at},
        )
        try:
            # During an attack nearly every request gets here, and a read is far cheaper.
            if self.table.get(shortage.key).get("since", 0) >= last_healthy_at:
                return
            self.table.transact(noting, event.recording())
        except ConditionFailedError:
            return
        except UnavailableError as error:  # The next refusal tries again.
            telemetry.record_fault(error)
        else:
            telemetry.record("sending_held", {Metric.SENDING_HELD: 1}, allowance=shortage.id)
