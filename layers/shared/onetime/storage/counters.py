"""The counters behind every limit. Simultaneous writes cannot take a counter past its limit.

A limit is judged in Python, on items that were just read. The result is a list of charges, whose
write is refused if a counter has reached its limit in the meantime.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import Item, Key, Update

Items = Mapping[Key, Item]

TRIES_ON_SHARED_ITEMS = 14
"""Many requests can write one source's item at once, and DynamoDB cancels all but one of them."""

_MARK = "~"
_MARKS_KEPT = 16  # A write is billed by its item's whole size, so a busy item must stay small.


class Charge(NamedTuple):
    """An amount to add to one counter, which is an attribute of an item."""

    key: Key
    counter: str
    keep_until: int
    limit: int | None = None
    """The write is refused unless the counter is below this."""
    amount: int = 1
    also_set: Mapping[str, object] = {}
    """Other attributes to set in the same write. A value of None removes the attribute."""

    def refund(self) -> "Charge":
        return Charge(self.key, self.counter, self.keep_until, amount=-self.amount)


def charging(charges: Iterable[Charge]) -> list[Update]:
    """Make one write per item. Run them in a transaction, whose token makes a retry harmless."""
    return [_write(of_an_item) for of_an_item in _by_item(charges)]


def charge(table: Table, charges: Iterable[Charge], seen: Items) -> dict[Key, Item]:
    """Write to each item in turn, and return the items as they then stand.

    Use this for busy items, on which transactions would cancel one another. The SDK retries a write
    whose answer was lost, so each write leaves a random mark and is skipped if the mark is there.
    An item keeps only its last 16 marks, so a retry that comes after 16 other writes counts twice.

    Raises:
        ConditionFailedError: A counter is at its limit. Earlier items stay charged.
    """
    written = {}
    for of_an_item in _by_item(charges):
        key, mark = of_an_item[0].key, _MARK + secrets.token_urlsafe(6)
        numbered = {name: number for name, number in seen[key].items() if name.startswith(_MARK)}
        oldest = sorted(numbered, key=numbered.__getitem__)[: 1 - _MARKS_KEPT][:_MARKS_KEPT]
        marks = dict.fromkeys(oldest) | {mark: max(numbered.values(), default=0) + 1}
        try:
            written[key] = table.update(_write(of_an_item, marks, unless_it_has=mark))
        except ConditionFailedError as error:
            if mark not in error.item:
                raise
            written[key] = error.item
    return written


def _by_item(charges: Iterable[Charge]) -> Iterable[list[Charge]]:
    by_key = defaultdict(list)
    for each in charges:
        by_key[each.key].append(each)
    return by_key.values()


def _write(
    charges: Sequence[Charge], marks: Mapping[str, object] = {}, unless_it_has: str = ""
) -> Update:
    changes: dict[str, object] = {"ttl": max(each.keep_until for each in charges), **marks}
    amounts: dict[str, int] = defaultdict(int)
    for each in charges:
        changes |= each.also_set
        amounts[each.counter] += each.amount
    limits = {each.counter: each.limit for each in charges if each.limit is not None}

    # An attribute's name may hold any character, so the expression uses a0, a1 and so on.
    alias = {name: f"a{number}" for number, name in enumerate([*amounts, *changes])}
    has_room = "attribute_not_exists(#{0}) OR #{0} < :limit_{0}".format
    is_new = ["attribute_not_exists(#mark)"] if unless_it_has else []
    setting = (f"#{alias[n]} = :{alias[n]}" for n, value in changes.items() if value is not None)
    adding = (f"#{alias[name]} :{alias[name]}" for name in amounts)
    return Update(
        charges[0].key,
        f"SET {', '.join(setting)} ADD {', '.join(adding)}",
        remove=[alias[name] for name, value in changes.items() if value is None],
        when=[*(has_room(alias[name]) for name in limits), *is_new],
        names={"mark": unless_it_has} | {short: name for name, short in alias.items()},
        values={alias[name]: value for name, value in {**amounts, **changes}.items()}
        | {f"limit_{alias[name]}": limit for name, limit in limits.items()},
    )
