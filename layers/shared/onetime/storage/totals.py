"""Adds to running totals exactly once, however often the table's stream replays a change.

One transaction marks a tally as counted and adds its amounts to its row. A replay finds the mark.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

from onetime.core.models import Model
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import PRESENT, Key, Update

_TALLIES_PER_TRANSACTION = 50  # It takes 100 items, and each tally may need a mark and a row.


class Tally(Model):
    """Amounts to add, once, to one row of totals."""

    item: Key
    """The item that gets the mark which says that this tally has been counted."""
    mark: str = "counted"
    item_kept_until: int | None = None
    """The item's TTL. If None, the item must exist already, or the tally is not counted."""
    row: Key
    amounts: dict[str, int]
    row_kept_until: int | None = None


TallyT = TypeVar("TallyT", bound=Tally)


def add_once(table: Table, tallies: Sequence[TallyT]) -> Iterator[list[TallyT]]:
    """Add the tallies. After each transaction, yield the tallies that it added."""
    distinct = list({(tally.item, tally.mark): tally for tally in tallies}.values())
    for start in range(0, len(distinct), _TALLIES_PER_TRANSACTION):
        uncounted = distinct[start : start + _TALLIES_PER_TRANSACTION]
        while uncounted:
            try:
                table.transact(*_marking(uncounted), *_adding(uncounted))
            except ConditionFailedError as error:
                uncounted = [tally for tally in uncounted if not _is_settled(tally, error)]
            else:
                yield uncounted
                break


def _is_settled(tally: Tally, error: ConditionFailedError) -> bool:
    found = error.found.get(tally.item)
    return found is not None and (not found or tally.mark in found)


def _marking(tallies: Sequence[Tally]) -> Iterator[Update]:
    by_item: dict[Key, list[Tally]] = defaultdict(list)
    for tally in tallies:
        by_item[tally.item].append(tally)
    for key, marked in by_item.items():
        names = {f"m{number}": tally.mark for number, tally in enumerate(marked)}
        ttl = marked[0].item_kept_until
        yield Update(
            key,
            "SET " + ", ".join(f"#{a} = :yes" for a in names) + (", #ttl = :ttl" if ttl else ""),
            when=[*(f"attribute_not_exists(#{a})" for a in names), *([] if ttl else [PRESENT])],
            names=names,
            values={"yes": True, "ttl": ttl},
        )


def _adding(tallies: Sequence[Tally]) -> Iterator[Update]:
    sums: dict[Key, Counter[str]] = defaultdict(Counter)
    for tally in tallies:
        sums[tally.row].update(tally.amounts)
    kept_until = {tally.row: tally.row_kept_until for tally in tallies}
    for row, amounts in sums.items():
        names = {f"a{number}": name for number, name in enumerate(amounts)}
        adding = "ADD " + ", ".join(f"#{alias} :{alias}" for alias in names)
        yield Update(
            row,
            f"SET #ttl = :ttl {adding}" if kept_until[row] else adding,
            names=names,
            values={alias: amounts[name] for alias, name in names.items()}
            | {"ttl": kept_until[row]},
        )
