"""What the relay adds to a campaign's totals, so that a rush on one campaign shares no item."""

import json

from onetime.outbox.changes import Change
from onetime.redeem.store import totals_key
from onetime.storage.totals import Tally

GRANTED, RELEASED = "redemption.granted", "redemption.released"
HELD_PREFIX = "held#"
_TOTAL_OF_EVENT = {GRANTED: "redeemed", RELEASED: "released"}


def campaign_tallies(change: Change) -> list[Tally]:
    if change.event and change.event.type in _TOTAL_OF_EVENT:
        campaign = json.loads(change.event.detail)["campaign"]
        amounts = {_TOTAL_OF_EVENT[change.event.type]: 1}
    elif change.key.pk.startswith(HELD_PREFIX) and change.new:
        campaign, amounts = change.new["campaign"], {"held": change.new["change"]}
    else:
        return []
    return [Tally(item=change.key, row=totals_key(campaign), amounts=amounts)]
