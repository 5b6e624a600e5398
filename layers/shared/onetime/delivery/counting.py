"""The relay's subscriber that keeps the daily counts, and pays out what confirmations earn."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from onetime.abuse.allowances import Allowance, Allowances
from onetime.abuse.counters import Counters
from onetime.core.clock import DAY, Clock
from onetime.core.components import component
from onetime.delivery.counts import COUNT_PREFIX, Count
from onetime.outbox.changes import Change
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import Key, Update

CountReader = Callable[[Change], list[Count]]
"""Finds what to count in a change that has no item for it."""

COUNTS_KEPT = 400 * DAY
_MARKS_KEPT = 2 * DAY  # The stream can replay a record for one.
_COUNTS_PER_TRANSACTION = 50  # Each can need a mark's item and a row.
_SECONDS_PER_MARKS_ITEM = 10


@component
class KeepCounts:
    read_counts: CountReader
    table: Table
    counters: Counters
    allowances: Allowances
    clock: Clock

    def wants(self, change: Change) -> bool:
        return bool(self._counts_in(change))

    def take(self, changes: Sequence[Change]) -> list[str]:
        uncounted = {count.id: count for change in changes for count in self._counts_in(change)}
        while batch := list(uncounted.values())[:_COUNTS_PER_TRANSACTION]:
            try:
                self.table.transact(*self._marking(batch), *_adding(batch))
            except ConditionFailedError as error:
                batch = [c for c in batch if c.id in error.found.get(_marks_key(c), {})]
            else:
                pay_out(batch, self.allowances, self.counters, self.clock.now())
            for count in batch:
                del uncounted[count.id]
        return []

    def _counts_in(self, change: Change) -> list[Count]:
        if change.key.pk.startswith(COUNT_PREFIX):
            return [Count.model_validate(change.new)] if change.new else []
        return self.read_counts(change)

    def _marking(self, counts: Sequence[Count]) -> Iterator[Update]:
        """Mark each count in the write that adds it, so that a replayed record adds nothing."""
        by_item: dict[Key, dict[str, str]] = defaultdict(dict)
        for number, count in enumerate(counts):
            by_item[_marks_key(count)][f"m{number}"] = count.id
        for key, marks in by_item.items():
            yield Update(
                key,
                "SET #ttl = :ttl" + "".join(f", #{mark} = :yes" for mark in marks),
                when=[f"attribute_not_exists(#{mark})" for mark in marks],
                names=marks,
                values={"ttl": self.clock.now() + _MARKS_KEPT, "yes": True},
            )


def pay_out(counts: Sequence[Count], allowances: Allowances, counters: Counters, now: int) -> None:
    """Add what these confirmations have earned to their allowances.

    This is apart from the counts' transaction, which would cancel every send that met it on the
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


def _adding(counts: Sequence[Count]) -> Iterator[Update]:
    rows: dict[Key, Counter[str]] = defaultdict(Counter)
    for count in counts:
        rows[count.row].update(count.amounts)
    keep_until = max(count.at for count in counts) + COUNTS_KEPT
    for key, amounts in rows.items():
        names = {f"a{number}": name for number, name in enumerate(amounts)}
        yield Update(
            key,
            "SET #ttl = :ttl ADD " + ", ".join(f"#{alias} :{alias}" for alias in names),
            names=names,
            values={"ttl": keep_until} | {alias: amounts[name] for alias, name in names.items()},
        )


def _marks_key(count: Count) -> Key:
    return Key(f"counted#{count.at // _SECONDS_PER_MARKS_ITEM}")
