"""Entering the items of earlier versions in the lists."""

from onetime.accounts.listing import account_listing
from onetime.delivery.addressed import addressed_listing
from onetime.redeem.ledger import USES_LISTING
from onetime.redeem.store import CAMPAIGN_LISTING
from onetime.storage.backfill import Backfill
from onetime.wiring.stack import clock, once, root_key, table


@once
def backfill() -> Backfill:
    of_addresses = [account_listing(root_key()), addressed_listing(root_key())]
    return Backfill(table(), [CAMPAIGN_LISTING, USES_LISTING, *of_addresses], clock())
