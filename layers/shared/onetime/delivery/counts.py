"""The daily counts, and the relay's subscriber that adds up these and every other total.

A flow stores a count in the same transaction as the change that it counts.
"""

import math
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field

from onetime.abuse.allowances import Allowances, Earning
from onetime.core import telemetry
from onetime.core.channels import Channel
from onetime.core.clock import DAY, Clock, moment
from onetime.core.errors import UnavailableError
from onetime.core.models import Model
from onetime.core.settings import Settings
from onetime.delivery.history import SendAttempt
from onetime.delivery.refusals import REFUSED_PREFIX, described
from onetime.outbox.queue import Queues, Task
from onetime.outbox.relay import Change
from onetime.providers.port import Outcome
from onetime.storage.counters import Charge, charge, charging
from onetime.storage.table import Table, new_marker
from onetime.storage.totals import Tally, add_once
from onetime.storage.writes import Item, Key, Put

COUNT_PREFIX = "count#"
COUNTS_PK = "counts"
COUNTS_KEPT = 400 * DAY
_MARKS_KEPT = 21 * DAY  # Longer than the 14 days that a count can wait in the dead-letter queue.
_SENDS_PER_SECOND_AND_ROW = 50

TallyReader = Callable[[Change], Sequence[Tally]]
"""Finds what to count in a change."""


class CountTally(Tally):
    earning: Earning | None = None

    def in_part(self, part: int) -> Self:
        row = self.row._replace(sk=f"{self.row.sk}#{part}") if part else self.row
        return self.but(row=row)


class Count(Model):
    id: str = Field(default_factory=new_marker)
    what: Literal["sent", "confirmed", "undelivered", "refused"]
    at: int
    """When the message was sent. It counts for that day, whenever it is confirmed or fails."""
    channel: Channel
    country: str | None = None
    provider: str | None = None
    reason: str | None = None
    will_report: bool | None = None
    earning: Earning | None = None

    @classmethod
    def of(cls, attempt: SendAttempt, count_id: str) -> Self:
        what = "refused" if attempt.outcome is Outcome.REFUSED else "sent"
        return cls.model_validate({**attempt.model_dump(), "id": count_id, "what": what})

    def tally(self, stored_at: Key | None = None, mark: str = "counted") -> CountTally:
        """Make the tally. Its mark goes on the item at `stored_at`, or else on a new item."""
        parts = (day_of(self.at), self.channel, self.country or "", self.provider or "")
        # A row has `undelivered`, even as zero, only if its provider reports failed deliveries.
        amounts: dict[str, int] = {self.what: 1} | ({"undelivered": 0} if self.will_report else {})
        if self.what == "refused":
            amounts = {f"refused:{self.reason or 'unknown'}": 1}
        return CountTally(
            item=stored_at or Key(f"counted#{self.id}"),
            mark=mark,
            item_kept_until=None if stored_at else self.at + _MARKS_KEPT,
            row=Key(COUNTS_PK, "#".join(parts)),
            amounts=amounts,
            row_kept_until=self.at + COUNTS_KEPT,
            earning=self.earning,
        )

    def recording(self, now: int) -> Put:
        item = self.model_dump(exclude_none=True) | {"ttl": now + 2 * DAY}
        return Put(Key(COUNT_PREFIX + self.id), item)


def day_of(seconds: int) -> str:
    return f"{moment(seconds):%Y-%m-%d}"


def delivery_tallies(change: Change) -> list[Tally]:
    """Return the tallies for a change that stores a count or a refused request for a code."""
    if change.key.pk.startswith(COUNT_PREFIX) and change.new:
        return [Count.model_validate(change.new).tally(change.key)]
    if change.key.pk.startswith(REFUSED_PREFIX) and change.new.get("counted_as"):
        refused, (channel, country) = described(change.new), change.new["counted_as"]
        count = Count(
            id=refused["marker"],
            what="refused",
            at=refused["at"],
            channel=channel,
            country=country,
            reason=refused["reason"],
        )
        return [count.tally()]
    return []


@dataclass(frozen=True)
class Totals:
    allowances: Allowances
    stack: Settings
    table: Table
    queues: Queues
    clock: Clock

    def add(self, tallies: Sequence[Tally]) -> None:
        # Relays that add to one row at once cancel one another, so a busy stack splits its rows.
        part = secrets.randbelow(math.ceil(self.stack.sends_per_second / _SENDS_PER_SECOND_AND_ROW))
        spread = [t.in_part(part) if isinstance(t, CountTally) else t for t in tallies]
        for added in add_once(self.table, spread):
            self._pay_out([tally for tally in added if isinstance(tally, CountTally)])

    def add_queued(self, tallies: Sequence[Item]) -> None:
        kinds = ((CountTally if "earning" in tally else Tally, tally) for tally in tallies)
        self.add([kind.model_validate(tally) for kind, tally in kinds])

    def pay_queued(self, charges: Sequence[Charge]) -> None:
        self.table.write_all(charging(charges))

    def _pay_out(self, counted: Sequence[CountTally]) -> None:
        """Add what these confirmations have earned to their allowances.

        This stays out of the counts' transaction, which would conflict with every send on the
        budget's item. After an outage the worker pays what is left. A crash loses the credit.
        """
        earnings = [tally.earning for tally in counted if tally.earning]
        unpaid = self.allowances.paying(earnings, self.clock.now())
        try:
            seen = self.table.get_all(each.key for each in unpaid)
            for key in seen:
                charge(self.table, [each for each in unpaid if each.key == key], seen)
                unpaid = [each for each in unpaid if each.key != key]
        except UnavailableError as error:
            telemetry.record_fault(error)
            self.queues.jobs.send({"charges": Task(charges=unpaid)})


@dataclass(frozen=True)
class KeepTotals:
    """Adds up totals. Failures go to the worker, since a failed record would block its shard."""

    readers: Sequence[TallyReader]
    totals: Totals

    def wants(self, change: Change) -> bool:
        return bool(self._tallies_in(change))

    def take(self, changes: Sequence[Change]) -> list[str]:
        found = {change.number: self._tallies_in(change) for change in changes}
        try:
            self.totals.add([tally for tallies in found.values() for tally in tallies])
        except UnavailableError as error:
            telemetry.record_fault(error)
            task = Task(tallies=[t.model_dump() for tallies in found.values() for t in tallies])
            return list(found) if self.totals.queues.jobs.send({"tallies": task}) else []
        return []

    def _tallies_in(self, change: Change) -> list[Tally]:
        return [tally for read in self.readers for tally in read(change)]
