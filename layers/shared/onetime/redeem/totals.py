"""Counts redemptions off the stream, so that a rush on one campaign shares no item."""

import json
from collections import defaultdict
from collections.abc import Sequence

from onetime.core.components import component
from onetime.outbox.changes import Change
from onetime.redeem.store import totals_key
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import Key, Update

GRANTED = "redemption.granted"
_EVENTS_PER_TRANSACTION = 99


@component
class CountRedemptions:
    """Counts each grant once, however often its record is replayed, by marking its event's item."""

    table: Table

    def wants(self, change: Change) -> bool:
        return change.event is not None and change.event.type == GRANTED

    def take(self, changes: Sequence[Change]) -> list[str]:
        by_campaign: dict[str, set[Key]] = defaultdict(set)
        for event in filter(None, (change.event for change in changes)):
            by_campaign[json.loads(event.detail)["campaign"]].add(event.key)
        for campaign, uncounted in by_campaign.items():
            while uncounted:
                uncounted -= self._count(campaign, sorted(uncounted)[:_EVENTS_PER_TRANSACTION])
        return []

    def _count(self, campaign: str, events: list[Key]) -> set[Key]:
        """Return the events that are now known to be counted, by this write or an earlier one."""
        unmarked = ["attribute_not_exists(#counted)"]
        marks = (
            Update(key, "SET #counted = :yes", when=unmarked, values={"yes": True})
            for key in events
        )
        adding = Update(totals_key(campaign), "ADD #redeemed :n", values={"n": len(events)})
        try:
            self.table.transact(*marks, adding)
        except ConditionFailedError as error:
            return set(error.found)
        return set(events)
