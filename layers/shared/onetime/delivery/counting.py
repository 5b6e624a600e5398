"""The relay's subscriber that keeps every total, and pays out what confirmations earn."""

import secrets
from collections.abc import Callable, Sequence

from onetime.abuse.allowances import Allowances
from onetime.core import telemetry
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import UnavailableError
from onetime.delivery.counts import COUNT_PREFIX, Count, CountTally
from onetime.delivery.refusals import REFUSED_PREFIX, described
from onetime.outbox.changes import Change
from onetime.outbox.queue import Queue, Task
from onetime.storage.counters import Charge, charge, charging
from onetime.storage.items import Item
from onetime.storage.table import Table
from onetime.storage.totals import Tally, add_once

TallyReader = Callable[[Change], Sequence[Tally]]
"""Finds what to count in a change."""


def delivery_tallies(change: Change) -> list[Tally]:
    """Read a stored count, or a refusal of a code."""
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


@component
class Totals:
    allowances: Allowances
    row_parts: int
    """Relays that add to one row at once cancel one another, so a busy stack has several."""
    table: Table
    queue: Queue
    clock: Clock

    def add(self, tallies: Sequence[Tally]) -> None:
        part = secrets.randbelow(self.row_parts)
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

        This is in no transaction with the counts, which would cancel every send that met it on the
        budget's item. What an outage leaves unpaid goes to the worker. A crash pays too little.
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
            self.queue.send({"charges": Task(charges=unpaid)})


@component
class KeepTotals:
    """A failed record holds up its whole shard, so the worker retries what fails here."""

    readers: Sequence[TallyReader]
    totals: Totals
    queue: Queue

    def wants(self, change: Change) -> bool:
        return bool(self._tallies_in(change))

    def take(self, changes: Sequence[Change]) -> list[str]:
        found = {change.number: self._tallies_in(change) for change in changes}
        try:
            self.totals.add([tally for tallies in found.values() for tally in tallies])
        except UnavailableError as error:
            telemetry.record_fault(error)
            task = Task(tallies=[t.model_dump() for tallies in found.values() for t in tallies])
            return list(found) if self.queue.send({"tallies": task}) else []
        return []

    def _tallies_in(self, change: Change) -> list[Tally]:
        return [tally for read in self.readers for tally in read(change)]
