"""What the table that a restore replaces shows to have changed since the restored moment."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import partial
from typing import NamedTuple

from onetime.core.keys import RootKey
from onetime.delivery.destinations import CONTROLS_KEY, Controls
from onetime.storage.table import Table
from onetime.storage.writes import Item, Key, Put, key_of
from onetime_tools.command.restoring.short_lived import pages

_REMOVABLE = "account#", "authenticator#", "passkeys#"
"""Nothing removes any other item that is compared, except damage or its TTL."""


class Kind(StrEnum):
    """What an operator can decline, in the order in which changes are applied."""

    ERASED = auto()
    REPLACED = auto()
    SPENT = auto()
    SUSPENDED = auto()


class Change(NamedTuple):
    kind: Kind | None
    """None for what is lost, which cannot be applied."""
    what: str
    """The heading that it is listed under. Empty for bookkeeping, which is not listed."""
    name: str
    """An id, and never an address."""
    apply: Callable[[], object] = lambda: None
    """Makes the change in the restored table. A second call changes nothing."""
    can_be_declined: bool = True


@dataclass(frozen=True)
class Tables:
    replaced: Table
    restored: Table
    root: RootKey
    now: int
    journal: str
    """The partition of the restored table in which the restore keeps its notes."""

    def carry(self, item: Item) -> None:
        self.restored.put(Put(key_of(item), item))


Comparison = Callable[[Tables, Item, Item], Iterator[Change]]
"""Takes an item as it is now and as it was then. Either may be empty."""


def fingerprints(table: Table, prefixes: Collection[str]) -> dict[Key, int]:
    """Sum up the items, so that a comparison reads again only those that differ."""
    return {key_of(item): _fingerprint(item) for page in _pages(table, prefixes) for item in page}


def changes_since(
    tables: Tables, comparisons: Mapping[str, Comparison], restored: Mapping[Key, int]
) -> list[Change]:
    """Compare the items with these prefixes. `restored` has that table's fingerprints."""
    found: list[Change] = []
    for now, then in _differing(tables, comparisons, restored):
        pk = (now or then)["pk"]
        (compare,) = (each for prefix, each in comparisons.items() if pk.startswith(prefix))
        try:
            found += list(compare(tables, now, then))
        except (ValueError, KeyError):  # Damage may be the reason for the restore.
            found.append(Change(None, "changes to items that are damaged now", pk))
    return sorted(found, key=lambda change: [*Kind, None].index(change.kind))


def _differing(
    tables: Tables, prefixes: Collection[str], restored: Mapping[Key, int]
) -> Iterator[tuple[Item, Item]]:
    removed = {key for key in restored if key.pk.startswith(_REMOVABLE)}
    for page in _pages(tables.replaced, prefixes):
        removed.difference_update(map(key_of, page))
        changed = {key_of(i): i for i in page if _fingerprint(i) != restored.get(key_of(i))}
        yield from ((changed[k], then) for k, then in tables.restored.get_all(changed).items())
    yield from (({}, then) for then in tables.restored.get_all(removed).values())


def _pages(table: Table, prefixes: Collection[str]) -> Iterator[list[Item]]:
    """Leave out redeem codes that were never revoked: their uses show in their redemptions."""
    for page in pages(table, list(prefixes)):
        yield [
            item
            for item in page
            if not item["pk"].startswith("redeem#")
            or item.get("revoked")
            or "earlier_origins" in item
        ]


def _fingerprint(item: Item) -> int:
    return hash(json.dumps(item, sort_keys=True))


def bookkeeping(tables: Tables, now: Item, then: Item) -> Iterator[Change]:
    """Carry what was spent of a budget or a sequence of codes, or of a passkey's challenges."""
    yield Change(Kind.SPENT, "", now["pk"], partial(tables.carry, now), can_be_declined=False)


def blocks(tables: Tables, now: Item, then: Item) -> Iterator[Change]:
    def change(changed: Callable[[Controls], Controls]) -> None:
        kept = Controls(**tables.restored.get(CONTROLS_KEY))
        tables.restored.put(changed(kept).saving(CONTROLS_KEY))

    def block(name: str) -> None:
        change(lambda kept: kept.but(blocks=kept.blocks | {name: made[name]}))

    def keep_the_surge() -> None:
        change(lambda kept: kept.but(surge=Controls(**now).surge))

    if now.get("surge") != then.get("surge"):  # It multiplies the bill, so an ended one stays so.
        yield Change(Kind.SPENT, "", now["pk"], keep_the_surge, can_be_declined=False)
    made, earlier = (Controls(**item).in_force(tables.now) for item in (now, then))
    yield from (Change(None, "liftings of blocks", name) for name in earlier if name not in made)
    for name in made:
        if made[name] != earlier.get(name):
            yield Change(Kind.SUSPENDED, "blocks made", name, partial(block, name))
