"""The lookup, which reads every feature's store."""

from onetime.redeem.ledger import USES_LISTING
from onetime.redeem.store import CAMPAIGN_LISTING
from onetime.storage.backfill import Backfill
from onetime.support.lookup import Lookup
from onetime.support.redeem_lookup import RedeemCodeLookup
from onetime.wiring.addresses import addresses
from onetime.wiring.checking import code_store
from onetime.wiring.delivery import history
from onetime.wiring.ledger import ledger, redeem_store
from onetime.wiring.links import link_store
from onetime.wiring.lists import lists
from onetime.wiring.sessions import account_store
from onetime.wiring.stack import clock, once, policy, root_key, table


@once
def lookup() -> Lookup:
    return Lookup(
        accounts=account_store(),
        codes=code_store(),
        links=link_store(),
        redeem=RedeemCodeLookup(redeem_store(), ledger(), lists(), clock()),
        history=history(),
        table=table(),
        addresses=addresses(),
        policy=policy().codes,
        recovery=policy().recovery,
        root=root_key(),
        clock=clock(),
    )


@once
def backfill() -> Backfill:
    return Backfill(table(), [CAMPAIGN_LISTING, USES_LISTING], clock())
