"""The lookup, erasure and the backfill, which each reach every feature's store."""

from onetime.accounts.directory import AccountDirectory
from onetime.accounts.listing import account_listing
from onetime.delivery.addressed import addressed_listing
from onetime.outbox.job_store import JobStore
from onetime.redeem.ledger import USES_LISTING
from onetime.redeem.store import CAMPAIGN_LISTING
from onetime.storage.backfill import Backfill
from onetime.support.erasure import Eraser
from onetime.support.lookup import Lookup
from onetime.support.redeem_lookup import RedeemCodeLookup
from onetime.wiring.abuse import refusals
from onetime.wiring.addresses import addresses
from onetime.wiring.checking import code_store
from onetime.wiring.delivery import history
from onetime.wiring.ledger import ledger, redeem_store
from onetime.wiring.links import link_store
from onetime.wiring.lists import lists
from onetime.wiring.sessions import account_store
from onetime.wiring.stack import clock, once, policy, root_key, table


@once
def account_directory() -> AccountDirectory:
    return AccountDirectory(account_store(), lists(), root_key())


@once
def lookup() -> Lookup:
    return Lookup(
        accounts=account_store(),
        codes=code_store(),
        links=link_store(),
        redeem=RedeemCodeLookup(redeem_store(), ledger(), lists(), clock()),
        history=history(),
        refusals=refusals(),
        directory=account_directory(),
        lists=lists(),
        table=table(),
        addresses=addresses(),
        policy=policy().codes,
        recovery=policy().recovery,
        root=root_key(),
        clock=clock(),
    )


@once
def backfill() -> Backfill:
    of_addresses = [account_listing(root_key()), addressed_listing(root_key())]
    return Backfill(table(), [CAMPAIGN_LISTING, USES_LISTING, *of_addresses], clock())


@once
def eraser() -> Eraser:
    return Eraser(
        directory=account_directory(),
        accounts=account_store(),
        links=link_store(),
        jobs=JobStore(table()),
        lists=lists(),
        addresses=addresses(),
        table=table(),
        policy=policy().codes,
        root=root_key(),
        clock=clock(),
    )
