"""Adds each count to its day's row exactly once, however often the stream replays it.

A transaction over a count's mark and its row would do, but it costs double on every batch. So a
batch claims its counts with one plain write, and adds them with another, which notes the claim in
the row. A replay finds the claim, and only then does a transaction add what the row lacks.
"""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import field
from typing import NamedTuple, Self

from onetime.core.clock import DAY, Clock
from onetime.core.components import component
from onetime.delivery.counts import COUNTS_KEPT, Count
from onetime.storage.items import Item
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import Key, Update

_MARKS_KEPT = 2 * DAY  # The stream can replay a record for one.
_COUNTS_PER_BATCH = 50  # A transaction may need a mark's item for each, and an expression is 4 KB.
# An item holds 16,000 marks at most, and each write to it is billed by its whole size.
_SECONDS_PER_MARKS_ITEM, _MARKS_ITEMS_AT_A_TIME = 10, 8

_ROW_LACKS_THE_BATCH = "attribute_not_exists(#writer) OR #writer < :batch"


class Claim(NamedTuple):
    """One of a writer's batches. A writer goes on to the next only once all rows have this one.

    So a row needs only each writer's latest number to tell which claims it has.
    """

    writer: str
    batch: int

    @classmethod
    def of_a_new_writer(cls) -> Self:
        return cls(secrets.token_urlsafe(6), 1)

    @classmethod
    def read(cls, mark: str) -> Self:
        writer, _, batch = mark.partition(":")
        return cls(writer, int(batch))

    @property
    def mark(self) -> str:
        return f"{self.writer}:{self.batch}"


@component
class DailyCounts:
    table: Table
    clock: Clock
    _next_claims: list[Claim] = field(default_factory=list, init=False)

    def add(self, counts: Sequence[Count]) -> Iterator[Sequence[Count]]:
        """Add these counts, and yield those that had not been added before, a row at a time."""
        distinct = list({count.id: count for count in counts}.values())
        for start in range(0, len(distinct), _COUNTS_PER_BATCH):
            yield from self._add_batch(distinct[start : start + _COUNTS_PER_BATCH])

    def _add_batch(self, counts: Sequence[Count]) -> Iterator[Sequence[Count]]:
        try:
            own = self._next_claims.pop()
        except IndexError:
            own = Claim.of_a_new_writer()
        is_whole = True
        for (claim, _), of_a_row in self._claim(counts, own).items():
            if claim == own and self._add_claimed(of_a_row, own):
                yield of_a_row
            else:
                is_whole = is_whole and claim != own
                yield self._take_over(of_a_row, claim)
        if is_whole:  # After any failure the writer is never used again.
            self._next_claims.append(own._replace(batch=own.batch + 1))

    def _claim(self, counts: Sequence[Count], own: Claim) -> dict[tuple[Claim, Key], list[Count]]:
        """Claim the counts that nobody has. Return them by claim and row, less the settled ones."""
        claimed: dict[tuple[Claim, Key], list[Count]] = defaultdict(list)
        for key, marked in _by_marks_item(counts).items():
            marks = self._mark(key, {alias: count.id for alias, count in marked.items()}, own)
            for count in marked.values():
                if marks[count.id] is not True:
                    claimed[Claim.read(marks[count.id]), count.row].append(count)
        return claimed

    def _mark(self, key: Key, unmarked: dict[str, str], own: Claim) -> Item:
        """Return the item once it has a mark for each of these ids, whoever has made it."""
        marks: Item = {}
        while unmarked := {alias: name for alias, name in unmarked.items() if name not in marks}:
            write = Update(
                key,
                "SET #ttl = :ttl" + "".join(f", #{alias} = :own" for alias in unmarked),
                when=[f"attribute_not_exists(#{alias})" for alias in unmarked],
                names=unmarked,
                values={"ttl": self.clock.now() + _MARKS_KEPT, "own": own.mark},
            )
            try:
                marks = self.table.update(write)
            except ConditionFailedError as error:
                marks = error.item
        return marks

    def _add_claimed(self, counts: Sequence[Count], own: Claim) -> bool:
        """Return False if a replay has taken over, and nothing was added."""
        adding, names, values = _adding(counts, own)
        write = Update(
            counts[0].row,
            f"SET #writer = :batch, {adding}",
            when=[_ROW_LACKS_THE_BATCH, "attribute_not_exists(#stopped)"],
            names=names,
            values=values,
        )
        try:
            self.table.update(write)
        except ConditionFailedError as error:
            return bool(error.item.get(names["writer"]) == own.batch)  # Its own first attempt.
        return True

    def _take_over(self, counts: Sequence[Count], claim: Claim) -> Sequence[Count]:
        """Add and return what the claim's writer has not added, and stop it from doing so late."""
        while counts:
            adding, names, values = _adding(counts, claim)
            row = Update(
                counts[0].row,
                f"SET #stopped = :yes, {adding}",
                when=[_ROW_LACKS_THE_BATCH],
                names=names,
                values=values,
            )
            try:
                self.table.transact(row, *_settling(counts))
            except ConditionFailedError as error:
                if row.key in error.found:
                    return []
                marks = {name: mark for item in error.found.values() for name, mark in item.items()}
                counts = [count for count in counts if marks.get(count.id) is not True]
            else:
                break
        return counts


def _adding(counts: Sequence[Count], claim: Claim) -> tuple[str, dict[str, str], dict[str, int]]:
    """Return the end of a row's update, and the names and values of the whole."""
    amounts = Counter[str]()
    for count in counts:
        amounts.update(count.amounts)
    counters = {f"a{number}": name for number, name in enumerate(amounts)}
    values = {alias: amounts[name] for alias, name in counters.items()}
    keep_until = max(count.at for count in counts) + COUNTS_KEPT
    return (
        "#ttl = :ttl ADD " + ", ".join(f"#{alias} :{alias}" for alias in counters),
        counters | {"writer": f"~{claim.writer}", "stopped": f"!{claim.writer}"},
        values | {"ttl": keep_until, "batch": claim.batch, "yes": True},
    )


def _settling(counts: Sequence[Count]) -> Iterator[Update]:
    for key, marked in _by_marks_item(counts).items():
        yield Update(
            key,
            "SET " + ", ".join(f"#{alias} = :yes" for alias in marked),
            when=[f"#{alias} <> :yes" for alias in marked],
            names={alias: count.id for alias, count in marked.items()},
            values={"yes": True},
        )


def _by_marks_item(counts: Sequence[Count]) -> dict[Key, dict[str, Count]]:
    """Group the counts, each under an alias that an expression can use."""
    grouped: dict[Key, dict[str, Count]] = defaultdict(dict)
    for number, count in enumerate(counts):
        period = count.at // _SECONDS_PER_MARKS_ITEM
        # A code's send and its confirmation have ids that start alike, and so share a write.
        part = ord(count.id[0]) % _MARKS_ITEMS_AT_A_TIME
        grouped[Key(f"counted#{period}#{part}")][f"m{number}"] = count
    return grouped
