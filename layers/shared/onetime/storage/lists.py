"""Lists of items, such as all campaigns. A list is a partition of entries that point at them.

A flow writes an item's entries in the item's own transaction. Items of an earlier stored format
have none until `backfill` has been through the table, so until then a list is read by a scan.
"""

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.core.models import ListRequest
from onetime.core.sealing import seal, unseal
from onetime.storage.items import Item
from onetime.storage.table import Table
from onetime.storage.writes import Key, Put, Write

BACKFILL_KEY = Key("backfill")
# A scan reads a megabyte, which can take over half a second to parse, and a request has several.
_SCANS_PER_LIST, _SCANS_FOR_A_GLANCE = 6, 3
_ENTRIES_PER_QUERY = 1000
_BEFORE_EVERY_ENTRY = " "


class Listing(NamedTuple):
    """Which lists one kind of item is in."""

    prefixes: Sequence[str]
    """Of the items' `pk`."""
    entries_of: Callable[[Item], list[Key]]
    """An entry's `pk` names its list, and its `sk` is its place there."""

    def entering(self, item: Item) -> list[Put]:
        """Make the writes for an item's entries, which last as long as it does."""
        if not item["pk"].startswith(tuple(self.prefixes)):
            return []
        return [entering(entry, key_of(item), item.get("ttl")) for entry in self.entries_of(item)]

    def with_entries(self, *writes: Write) -> list[Write]:
        """Add the entries of whichever of a transaction's new items are of this kind."""
        items = ({**put.item, **put.key._asdict()} for put in writes if isinstance(put, Put))
        return [*writes, *(entry for item in items for entry in self.entering(item))]


class Page(NamedTuple):
    items: list[Item]
    next_cursor: str | None


def entering(entry: Key, item: Key, keep_until: int | None = None) -> Put:
    return Put(entry, {"item": item} | ({"ttl": keep_until} if keep_until else {}))


def key_of(item: Item) -> Key:
    return Key(item["pk"], item["sk"])


@component
class Lists:
    table: Table
    root: RootKey

    def page(self, name: str, listing: Listing, request: ListRequest) -> Page:
        """Read on in a list. One that began as a scan ends as one, so it misses nothing."""
        after = self._position(name, request.cursor)
        if isinstance(after, str) or (after is None and self._is_backfilled()):
            items, place = self._query(name, listing, after, request.limit)
            return Page(items, self._cursor(name, place))
        items, key = self._scan(name, listing, after, request.limit, _SCANS_PER_LIST)
        if len(items) > request.limit:
            items, key = items[: request.limit], key_of(items[request.limit - 1])
        return Page(items, self._cursor(name, key))

    def first(self, name: str, listing: Listing, most: int) -> tuple[list[Item], bool]:
        """Return the start of a list, in its order, and whether that is all of it."""
        if self._is_backfilled():
            items, place = self._query(name, listing, None, most + 1)
            return items[:most], place is None and len(items) <= most
        items, key = self._scan(name, listing, None, None, _SCANS_FOR_A_GLANCE)
        items.sort(key=lambda item: _entry_in(name, listing, item) or ())
        return items[:most], key is None and len(items) <= most

    def whole(self, name: str, listing: Listing) -> list[Item]:
        """Return all of a list, or raise UnavailableError if that takes too long a scan."""
        if self._is_backfilled():
            items, place = self._query(name, listing, None, _ENTRIES_PER_QUERY)
            while place:
                more, place = self._query(name, listing, place, _ENTRIES_PER_QUERY)
                items += more
            return items
        items, key = self._scan(name, listing, None, None, _SCANS_PER_LIST)
        if key:
            detail = "Earlier items are still being entered in the lists. Try again in a few hours."
            raise UnavailableError("list:unfinished", detail)
        return items

    def _is_backfilled(self) -> bool:
        return bool(self.table.get(BACKFILL_KEY).get("finished"))

    def _query(
        self, name: str, listing: Listing, after: str | None, limit: int
    ) -> tuple[list[Item], str | None]:
        entries, place = self.table.page(name, after=after or _BEFORE_EVERY_ENTRY, limit=limit)
        found = self.table.get_all(Key(*entry["item"]) for entry in entries)
        pointed_at = ((key_of(entry), found[Key(*entry["item"])]) for entry in entries)
        # An entry can outlive its item, and the backfill can enter one just as it changes.
        return [i for entry, i in pointed_at if i and entry in listing.entries_of(i)], place

    def _scan(
        self, name: str, listing: Listing, after: Key | None, enough: int | None, scans: int
    ) -> tuple[list[Item], Key | None]:
        found: list[Item] = []
        for _ in range(scans):
            items, after = self.table.scan(listing.prefixes, after=after)
            found += [item for item in items if _entry_in(name, listing, item)]
            if after is None or (enough and len(found) >= enough):
                break
        return found, after

    def _cursor(self, name: str, position: Key | str | None) -> str | None:
        # Sealed, because a scan stops at any item, whose key is not the caller's to see.
        return seal(self.root, "cursor", json.dumps([name, position])) if position else None

    def _position(self, name: str, cursor: str) -> Key | str | None:
        if not cursor:
            return None
        try:
            of_list, position = json.loads(unseal(self.root, "cursor", cursor))
        except ValueError:
            of_list = None
        if of_list != name:
            detail = "`cursor` is not a `next_cursor` of this list. Leave it out to start again."
            raise RefusedError(Refusal.INVALID_REQUEST, detail)
        return position if isinstance(position, str) else Key(*position)


def _entry_in(name: str, listing: Listing, item: Item) -> Key | None:
    return next((entry for entry in listing.entries_of(item) if entry.pk == name), None)
