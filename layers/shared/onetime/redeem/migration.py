"""Gives each grant of stored format 1 the redemption record that later formats keep."""

import json
from contextlib import suppress
from dataclasses import dataclass

from onetime.outbox.events import EVENT_PREFIX, DomainEvent
from onetime.redeem.ledger import Ledger
from onetime.redeem.state import StoredRedemption
from onetime.redeem.store import CAMPAIGN_LISTING, code_key
from onetime.storage.lists import Lists
from onetime.storage.migration import Step
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import Item, Key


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
                with suppress(ConditionFailedError):  # An earlier run has recorded it.
                    self._record(item)

    def _record(self, grant: Item) -> None:
        code_id = grant["sk"].removeprefix("grant#")
        # The grant has only a digest of its subject. Its event has the name, for 14 days.
        event = self.table.find(DomainEvent, Key(EVENT_PREFIX + grant["id"]))
        named = json.loads(event.detail) if event else {}
        names = {f: self.ledger.sealed(named[f]) for f in ("subject", "order_id") if named.get(f)}
        self.ledger.adopt(
            StoredRedemption(
                id=grant["id"],
                at=grant["at"],
                key=grant.get("key"),
                body=grant.get("body"),
                status="granted",
                code=code_id,
                campaign=self.table.get(code_key(code_id))["campaign"],
                binding=grant["pk"].removeprefix("subject#"),
                **names,
            )
        )
