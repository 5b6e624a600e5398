"""The relay's subscriber that keeps the daily counts, and pays out what confirmations earn."""

from collections import Counter
from collections.abc import Callable, Sequence

from onetime.abuse.allowances import Allowance, Allowances
from onetime.abuse.counters import Counters
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.delivery.counts import COUNT_PREFIX, Count
from onetime.delivery.daily_counts import DailyCounts
from onetime.outbox.changes import Change

CountReader = Callable[[Change], list[Count]]
"""Finds what to count in a change that has no item for it."""


@component
class KeepCounts:
    read_counts: CountReader
    daily: DailyCounts
    counters: Counters
    allowances: Allowances
    clock: Clock

    def wants(self, change: Change) -> bool:
        return bool(self._counts_in(change))

    def take(self, changes: Sequence[Change]) -> list[str]:
        counts = [count for change in changes for count in self._counts_in(change)]
        for added in self.daily.add(counts):
            pay_out(added, self.allowances, self.counters, self.clock.now())
        return []

    def _counts_in(self, change: Change) -> list[Count]:
        if change.key.pk.startswith(COUNT_PREFIX):
            return [Count.model_validate(change.new)] if change.new else []
        return self.read_counts(change)


def pay_out(counts: Sequence[Count], allowances: Allowances, counters: Counters, now: int) -> None:
    """Add what these confirmations have earned to their allowances.

    This is in no transaction with the counts, which would cancel every send that met it on the
    budget's item. A crash in between pays too little, never twice.
    """
    earned = Counter[Allowance]()
    for count in counts:
        if earning := count.earning:
            amount = allowances.earned(is_first_in_a_day=earning.is_first_in_a_day)
            earned[allowances.of_range(earning.range_id, earning.side, now)] += amount
            earned[allowances.of_country(count.country or "", earning.side, now)] += amount
    for allowance, amount in earned.items():
        counters.add(allowance.key, {allowance.earned: amount}, keep_until=allowance.keep_until)
