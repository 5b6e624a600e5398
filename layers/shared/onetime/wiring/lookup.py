"""The lookup. It builds the stores itself, since each feature's wiring would load its flows."""

from onetime.codes.store import CodeStore
from onetime.delivery.history import History
from onetime.delivery.refusals import Refusals
from onetime.links.store import LinkStore
from onetime.redeem.ledger import Ledger
from onetime.redeem.store import RedeemStore
from onetime.support.lookup import Lookup
from onetime.support.redeem_lookup import RedeemCodeLookup
from onetime.wiring.account_store import account_store
from onetime.wiring.addresses import addresses
from onetime.wiring.directory import account_directory
from onetime.wiring.lists import lists
from onetime.wiring.stack import clock, once, policy, root_key, table


@once
def lookup() -> Lookup:
    redeem = RedeemStore(table(), root_key())
    return Lookup(
        accounts=account_store(),
        codes=CodeStore(table(), policy().codes),
        links=LinkStore(table(), root_key()),
        redeem=RedeemCodeLookup(redeem, Ledger(redeem, table(), root_key()), lists(), clock()),
        history=History(table()),
        refusals=Refusals(table(), clock()),
        directory=account_directory(),
        lists=lists(),
        table=table(),
        addresses=addresses(),
        policy=policy().codes,
        recovery=policy().recovery,
        root=root_key(),
        clock=clock(),
    )
