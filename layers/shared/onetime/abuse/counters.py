"""Counting up to a limit, exactly, however many instances count at once.

The SDK repeats a write whose answer was lost. So each write leaves a mark on the item, and applies
only if its mark is not there yet. An instance removes its old marks with its next write, which
keeps a busy item small.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from onetime.core.clock import MINUTE, Clock
from onetime.storage.items import Item
from onetime.storage.table import ConditionFailedError, Table, new_marker
from onetime.storage.writes import Key, Update

_MARK = "~"
_MARK_LIFE = MINUTE  # No function runs that long, so nobody can still be repeating the write.
_MOST_REMOVED = 10
_MOST_ITEMS_REMEMBERED = 1000


class CounterFullError(Exception):
    """Nothing was counted. `counts` is the item as it stands."""

    def __init__(self, counts: Item) -> None:
        super().__init__("A counter is at its limit.")
        self.counts = counts


@dataclass(frozen=True)
class Counters:
    table: Table
    clock: Clock
    _old_marks: dict[Key, list[str]] = field(default_factory=dict, init=False)

    def count(self, key: Key, limits: Mapping[str, int], *, keep_until: int) -> Item:
        """Add one to each of an item's named counters, or to none and raise CounterFullError."""
        return self._add(key, dict.fromkeys(limits, 1), limits, keep_until)

    def take_back(self, key: Key, names: Iterable[str], *, keep_until: int) -> None:
        self._add(key, dict.fromkeys(names, -1), {}, keep_until)

    def _add(
        self, key: Key, amounts: Mapping[str, int], limits: Mapping[str, int], keep_until: int
    ) -> Item:
        now, mark = self.clock.now(), _MARK + new_marker()
        old = {f"old{n}": name for n, name in enumerate(self._old_marks.get(key, []))}
        has_room = [f"attribute_not_exists(#{name}) OR #{name} < :{name}" for name in limits]
        write = Update(
            key,
            "SET #ttl = :ttl, #mark = :now ADD "
            + ", ".join(f"#{name} :add_{name}" for name in amounts),
            remove=list(old),
            when=[*has_room, "attribute_not_exists(#mark)"],
            names={"mark": mark, **old},
            values={"ttl": keep_until, "now": now, **limits}
            | {f"add_{name}": amount for name, amount in amounts.items()},
        )
        try:
            item = self.table.update(write)
        except ConditionFailedError as error:
            if mark not in error.item:
                raise CounterFullError(error.item) from None
            item = error.item

        if len(self._old_marks) >= _MOST_ITEMS_REMEMBERED:
            self._old_marks.clear()
        abandoned = [n for n, at in item.items() if n.startswith(_MARK) and at < now - _MARK_LIFE]
        self._old_marks[key] = [mark, *abandoned][:_MOST_REMOVED]
        return item
