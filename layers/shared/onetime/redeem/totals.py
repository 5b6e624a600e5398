"""Counts redemptions off the stream, so that a rush on one campaign shares no item."""

import json
from collections import defaultdict
from collections.abc import Sequence

from onetime.core.table import ConditionFailedError, Table
from onetime.core.writes import Key, Update
from onetime.delivery.events import DomainEvent
from onetime.redeem.store import totals_key

GRANTED = "redemption.granted"
_EVENTS_PER_TRANSACTION = 99


def count_redemptions(table: Table, events: Sequence[DomainEvent]) -> None:
    """Count each grant once, however often its record is replayed: its event item is marked."""
    by_campaign: dict[str, dict[Key, None]] = defaultdict(dict)
    for event in events:
        if event.type == GRANTED:
            by_campaign[json.loads(event.detail)["campaign"]][event.key] = None

    for campaign, uncounted in by_campaign.items():
        while keys := list(uncounted)[:_EVENTS_PER_TRANSACTION]:
            marks = (
                Update(
                    key,
                    "SET #counted = :yes",
                    when=["attribute_not_exists(#counted)"],
                    values={"yes": True},
                )
                for key in keys
            )
            try:
                table.transact(
                    *marks,
                    Update(totals_key(campaign), "ADD #redeemed :n", values={"n": len(keys)}),
                )
            except ConditionFailedError as error:
                keys = list(error.found)
            for key in keys:
                del uncounted[key]
