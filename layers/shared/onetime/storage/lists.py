"""Lists of items, such as all campaigns. A list is a partition of entries that point at them.

A flow writes an item's entries in the item's own transaction. The items of stored format 1
get theirs from the migration, and no list is read before that.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey, seal, unseal
from onetime.core.models import ListRequest
from onetime.storage.migration import PROGRESS_KEY, NotMigratedError, Progress, Step
from onetime.storage.table import Table
from onetime.storage.writes import Item, Key, Put, Write, key_of

# Stored format 6 wrote the entries in a background pass. This item says whether that finished.
_BACKFILL_KEY = Key("backfill")
_END_OF_TIME = 10**11


class Listing(NamedTuple):
    """Which lists one kind of item is in."""

    prefixes: Sequence[str]
    """The `pk` prefixes of this kind of item."""
    entries_of: Callable[[Item], list[Key]]
    """Returns an item's entries. An entry's `pk` names the list, and its `sk` sets the order."""

    def entering(self, item: Item) -> list[Put]:
        """Make the writes for an item's entries, which expire with the item."""
        if not item["pk"].startswith(tuple(self.prefixes)):
            return []
        return [entering(entry, key_of(item), item.get("ttl")) for entry in self.entries_of(item)]

    def with_entries(self, *writes: Write) -> list[Write]:
        """Return the writes, plus the list entries for each item of this kind that they put."""
        items = ({**put.item, **put.key._asdict()} for put in writes if isinstance(put, Put))
        return [*writes, *(entry for item in items for entry in self.entering(item))]


class Page(NamedTuple):
    items: list[Item]
    next_cursor: str | None


def newest_first(name: str, at: int, item_id: str) -> Key:
    """Make the key of an entry in a list whose times count down, so the newest sorts first."""
    return Key(name, f"{_END_OF_TIME - at}#{item_id}")


def entering(entry: Key, item: Key, keep_until: int | None = None) -> Put:
    return Put(entry, {"item": item} | ({"ttl": keep_until} if keep_until else {}))


@dataclass(frozen=True)
class Lists:
    table: Table
    root: RootKey
    _seen_complete: list[bool] = field(default_factory=list, init=False)
    """A finished migration stays finished until the next deploy, which starts new processes."""

    def page(self, name: str, listing: Listing, request: ListRequest) -> Page:
        after = self._position(name, request.cursor)
        self._require_entries()
        entries, place = self.table.page(name, after=after, limit=request.limit)
        cursor = place and seal(self.root, "cursor", json.dumps([name, place]))
        return Page(self._items_of(entries, listing), cursor)

    def first(self, name: str, listing: Listing, most: int) -> tuple[list[Item], bool]:
        """Return a list's first items, and whether they are the whole list."""
        self._require_entries()
        entries, place = self.table.page(name, limit=most + 1)
        items = self._items_of(entries, listing)
        return items[:most], place is None and len(items) <= most

    def whole(self, name: str, listing: Listing) -> list[Item]:
        self._require_entries()
        return self._items_of(self.table.query(name), listing)

    def migration(self, listing: Listing) -> Step:
        def enter(items: list[Item]) -> None:
            self.table.write_all([entry for item in items for entry in listing.entering(item)])

        return Step(listing.prefixes, enter)

    def _require_entries(self) -> None:
        if self._seen_complete:
            return
        progress, backfill = self.table.get_all([PROGRESS_KEY, _BACKFILL_KEY]).values()
        if not (Progress.model_validate(progress).is_complete or backfill.get("finished")):
            raise NotMigratedError
        self._seen_complete.append(True)

    def _items_of(self, entries: list[Item], listing: Listing) -> list[Item]:
        found = self.table.get_all(Key(*entry["item"]) for entry in entries)
        pointed_at = ((key_of(entry), found[Key(*entry["item"])]) for entry in entries)
        # Skip stale entries: the item may be gone, or have changed while the migration listed it.
        return [item for entry, item in pointed_at if item and entry in listing.entries_of(item)]

    def _position(self, name: str, cursor: str) -> str | None:
        if not cursor:
            return None
        try:
            of_list, position = json.loads(unseal(self.root, "cursor", cursor))
        except ValueError:
            of_list = position = None
        if of_list != name or not isinstance(position, str):
            detail = "`cursor` is not a `next_cursor` of this list. Leave it out to start again."
            raise RefusedError(Refusal.INVALID_REQUEST, detail)
        return position
