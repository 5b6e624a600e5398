"""Counts redemptions off the stream, so that a rush on one campaign shares no item."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice

from onetime.core.components import component
from onetime.outbox.changes import Change
from onetime.redeem.store import totals_key
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import PRESENT, Key, Update

GRANTED, RELEASED = "redemption.granted", "redemption.released"
HELD_PREFIX = "held#"
_ITEMS_PER_TRANSACTION = 99
_TOTAL_OF_EVENT = {GRANTED: "redeemed", RELEASED: "released"}

Amount = tuple[str, int]
"""A total's name, and what to add to it."""


@component
class CountRedemptions:
    """Counts each item once, however often its record is replayed, by marking it."""

    table: Table

    def wants(self, change: Change) -> bool:
        is_event = change.event is not None and change.event.type in _TOTAL_OF_EVENT
        return is_event or change.key.pk.startswith(HELD_PREFIX)

    def take(self, changes: Sequence[Change]) -> list[str]:
        by_campaign: dict[str, dict[Key, Amount]] = defaultdict(dict)
        for change in changes:
            if event := change.event:
                campaign = json.loads(event.detail)["campaign"]
                by_campaign[campaign][change.key] = _TOTAL_OF_EVENT[event.type], 1
            else:
                by_campaign[change.new["campaign"]][change.key] = "held", change.new["change"]
        for campaign, uncounted in by_campaign.items():
            while some := dict(islice(uncounted.items(), _ITEMS_PER_TRANSACTION)):
                for key in self._count(campaign, some):
                    del uncounted[key]
        return []

    def _count(self, campaign: str, amounts: Mapping[Key, Amount]) -> set[Key]:
        """Return the items that are now known to be counted, by this write or an earlier one."""
        # `onetime smoke` deletes its items, and must not have them or their totals come back.
        unmarked = [PRESENT, "attribute_not_exists(#counted)"]
        marks = (
            Update(key, "SET #counted = :yes", when=unmarked, values={"yes": True})
            for key in amounts
        )
        sums: Counter[str] = Counter()
        for total, amount in amounts.values():
            sums[total] += amount
        adding = Update(
            totals_key(campaign),
            "ADD #held :held, #redeemed :redeemed, #released :released",
            values=sums,
        )
        try:
            self.table.transact(*marks, adding)
        except ConditionFailedError as error:
            return set(error.found)
        return set(amounts)
