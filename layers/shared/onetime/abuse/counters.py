"""Counting up to a limit, exactly, however many instances count at once."""

from collections.abc import Mapping
from contextlib import suppress

from onetime.core.items import Item
from onetime.core.table import ConditionFailedError, Table, new_marker
from onetime.core.writes import Key, Update

# A counter keeps the markers of its last three writes, so a write that the SDK repeats is applied
# once. If more than two others land in between, it is applied twice.
_REMEMBER = "#w3 = if_not_exists(#w2, :none), #w2 = if_not_exists(#w1, :none), #w1 = :marker"
_NOT_APPLIED_YET = "NOT (#w1 = :marker OR #w2 = :marker OR #w3 = :marker)"


class CounterFullError(Exception):
    """Nothing was counted. `counts` is the item as it stands."""

    def __init__(self, counts: Item) -> None:
        super().__init__("A counter is at its limit.")
        self.counts = counts


def count_one(table: Table, key: Key, limits: Mapping[str, int], *, keep_until: int) -> Item:
    """Add one to each of an item's named counters, or to none and raise CounterFullError."""
    marker = new_marker()
    has_room = [f"attribute_not_exists(#{name}) OR #{name} < :{name}" for name in limits]
    write = Update(
        key,
        f"SET #ttl = :ttl, {_REMEMBER} ADD " + ", ".join(f"#{name} :one" for name in limits),
        when=[*has_room, _NOT_APPLIED_YET],
        values={**limits, "one": 1, "ttl": keep_until, "marker": marker, "none": None},
    )
    try:
        return table.update(write)
    except ConditionFailedError as error:
        if marker in error.item.values():
            return error.item
        raise CounterFullError(error.item) from None


def uncounting(key: Key) -> Update:
    """Make the write that takes back one of `count`."""
    return Update(
        key,
        f"SET {_REMEMBER} ADD #count :minus_one",
        when=[_NOT_APPLIED_YET],
        values={"minus_one": -1, "marker": new_marker(), "none": None},
    )


def uncount(table: Table, key: Key) -> None:
    with suppress(ConditionFailedError):  # Its own first attempt was applied.
        table.update(uncounting(key))
