"""Gives each grant of stored format 1 the redemption record that later formats keep."""

import json
from dataclasses import dataclass
from functools import partial

from onetime.outbox.events import EVENT_PREFIX, DomainEvent
from onetime.redeem.ledger import Ledger
from onetime.redeem.state import StoredRedemption
from onetime.redeem.store import CAMPAIGN_LISTING, code_key
from onetime.storage.lists import Lists
from onetime.storage.migration import Step
from onetime.storage.table import Table, until_settled
from onetime.storage.writes import Item, Key, key_of


@dataclass(frozen=True)
class RedeemMigration:
    ledger: Ledger
    lists: Lists
    table: Table

    @property
    def steps(self) -> list[Step]:
        return [self.lists.migration(CAMPAIGN_LISTING), Step(["subject#"], self._record_grants)]

    def _record_grants(self, items: list[Item]) -> None:
        for item in items:
            if item["sk"].startswith("grant#") and not item.get("recorded"):
                until_settled(partial(self._record, key_of(item)))

    def _record(self, key: Key) -> None:
        grant, code = self.table.get(key), self.table.get(code_key(key.sk.removeprefix("grant#")))
        if grant and code and not grant.get("recorded"):
            # Stored format 6 made a record too, when such a grant was given an order.
            self.ledger.adopt(self.ledger.get(grant["id"]) or self._redemption_of(grant, code))

    def _redemption_of(self, grant: Item, code: Item) -> StoredRedemption:
        # The grant has only a digest of its subject. Its event has the name, for 14 days.
        event = self.table.find(DomainEvent, Key(EVENT_PREFIX + grant["id"]))
        named = json.loads(event.detail) if event else {}
        return StoredRedemption(
            **{name: grant.get(name) for name in ("id", "at", "key", "body")},
            **{f: self.ledger.sealed(named[f]) for f in ("subject", "order_id") if named.get(f)},
            status="granted",
            code=code["id"],
            campaign=code["campaign"],
            binding=grant["pk"].removeprefix("subject#"),
        )
