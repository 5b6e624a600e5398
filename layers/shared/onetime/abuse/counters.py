"""Counting up to a limit, exactly, however many instances count at once.

A write whose answer was lost is repeated. So each write leaves a mark on the item, and applies
only if its mark is not there yet. An instance removes its old marks with its next write, which
keeps a busy item small.
"""

from collections.abc import Iterable, Mapping
from dataclasses import field

from onetime.core.clock import MINUTE, Clock
from onetime.core.components import component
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


@component
class Counters:
    table: Table
    clock: Clock
    _old_marks: dict[Key, list[str]] = field(default_factory=dict, init=False)

    def count(
        self,
        key: Key,
        limits: Mapping[str, int],
        *,
        keep_until: int,
        also_set: Mapping[str, object] | None = None,
    ) -> Item:
        """Add one to each of an item's named counters, or to none and raise CounterFullError.

        The same write sets the attributes in `also_set`, and removes those that are None there.
        """
        return self._write(key, dict.fromkeys(limits, 1), limits, keep_until, also_set or {})

    def add(self, key: Key, amounts: Mapping[str, int], *, keep_until: int) -> None:
        self._write(key, amounts, {}, keep_until, {})

    def take_back(self, key: Key, names: Iterable[str], *, keep_until: int) -> None:
        self.add(key, dict.fromkeys(names, -1), keep_until=keep_until)

    def _write(
        self,
        key: Key,
        amounts: Mapping[str, int],
        limits: Mapping[str, int],
        keep_until: int,
        also_set: Mapping[str, object],
    ) -> Item:
        now, mark = self.clock.now(), _MARK + new_marker()
        changes = {"ttl": keep_until, mark: now, **also_set}
        changes |= dict.fromkeys(self._old_marks.get(key, []))
        # An attribute's name may hold any character, so the expression uses a0, a1 and so on.
        alias = {name: f"a{number}" for number, name in enumerate([*amounts, *changes])}
        has_room = "attribute_not_exists(#{0}) OR #{0} < :most_{0}".format
        setting = (
            f"#{alias[n]} = :{alias[n]}" for n, value in changes.items() if value is not None
        )
        adding = (f"#{alias[name]} :{alias[name]}" for name in amounts)
        write = Update(
            key,
            f"SET {', '.join(setting)} ADD {', '.join(adding)}",
            remove=[alias[name] for name, value in changes.items() if value is None],
            when=[*(has_room(alias[name]) for name in limits), "attribute_not_exists(#mark)"],
            names={"mark": mark} | {short: name for name, short in alias.items()},
            values={alias[name]: value for name, value in {**amounts, **changes}.items()}
            | {f"most_{alias[name]}": limit for name, limit in limits.items()},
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
