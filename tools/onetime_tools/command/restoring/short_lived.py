"""Ends what was live in a restored table. It may have been used since, and nothing says so."""

from collections.abc import Iterator, Sequence

from onetime.accounts.work import NumberProvedWork
from onetime.redeem.ledger import LapseWork
from onetime.storage.table import Table
from onetime.storage.writes import Delete, Item, Key, Put, Write, key_of

ENDED = """to# sid# report# message# refused# link# series# list#addressed# job# chain#
    list#sessions#""".split()  # noqa: SIM905
"""Codes, links, unsent messages and sessions, and the history of messages.

That is all that an erasure removes, so an erased address can come back only with its account.
"""
_TIMERS = (LapseWork.kind, NumberProvedWork.kind)
"""Jobs that send nothing stay, or a hold would never end and a number would not move on."""
_PAGE = 10_000  # DynamoDB also ends a page at a megabyte.


def pages(table: Table, prefixes: Sequence[str]) -> Iterator[list[Item]]:
    items, after = table.scan(prefixes, after=None, limit=_PAGE)
    yield items
    while after:
        items, after = table.scan(prefixes, after=after, limit=_PAGE)
        yield items


def end_the_short_lived(table: Table, journal: str) -> int:
    """Return how many messages had not gone. `journal` is where paused campaigns are noted."""
    unsent = 0
    for items in pages(table, [*ENDED, "account#", "authenticator#", "campaign#"]):
        writes: list[Write] = []
        for item in items:
            kind = item["pk"].partition("#")[0]
            if kind == "campaign" and not item.get("paused"):
                table.transact(*pausing(item, journal))
            elif (
                kind in ("account", "authenticator")
                and (ended := without_short_lived(item)) != item
            ):
                writes.append(Put(key_of(item), ended))
            elif item["pk"].startswith(tuple(ENDED)) and item.get("kind") not in _TIMERS:
                writes.append(Delete(key_of(item)))
                unsent += kind == "job"
        table.write_all(writes)
    return unsent


def paused_note(journal: str, campaign_id: str) -> Key:
    return Key(journal, f"paused#{campaign_id}")


def pausing(campaign: Item, journal: str) -> list[Put]:
    noted = [] if campaign.get("paused") else [Put(paused_note(journal, campaign["id"]), {})]
    return [Put(key_of(campaign), campaign | {"paused": True}), *noted]


def without_short_lived(holder: Item) -> Item:
    """Drop an account's or a subject's temporary passwords, and any set-up that awaits its code."""
    kept = _without(holder, "temporary", "provisional_temporary", "password_change")
    if "authenticator" in kept:
        kept["authenticator"] = _without(kept["authenticator"], "offered", "latest")
    return kept


def _without(item: Item, *names: str) -> Item:
    return {name: value for name, value in item.items() if name not in names}
