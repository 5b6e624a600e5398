"""The lookup. It builds the stores itself, since each feature's wiring would load its flows."""

from onetime.delivery.destinations import Routes
from onetime.delivery.history import History
from onetime.delivery.refusals import Refusals
from onetime.links.store import LinkStore
from onetime.support.findings import RedeemCodeReport
from onetime.support.lookup import Lookup
from onetime.wiring.account_store import account_store
from onetime.wiring.addresses import addresses
from onetime.wiring.directory import account_directory
from onetime.wiring.lists import lists
from onetime.wiring.stack import clock, once, policy, root_key, settings, table


@once
def lookup() -> Lookup:
    return Lookup(
        accounts=account_store(),
        links=LinkStore(table(), root_key()),
        redeem_code=_look_up_redeem_code,
        history=History(table()),
        refusals=Refusals(table(), clock()),
        routes=Routes.of(policy(), settings()),
        directory=account_directory(),
        lists=lists(),
        table=table(),
        addresses=addresses(),
        policy=policy().codes,
        recovery=policy().recovery,
        root=root_key(),
        clock=clock(),
    )


def _look_up_redeem_code(typed: str, key_name: str) -> tuple[str, RedeemCodeReport | None]:
    """Most lookups are of an address or a login, and need none of these modules."""
    from onetime.redeem.ledger import Ledger
    from onetime.redeem.store import RedeemStore
    from onetime.support.redeem_lookup import RedeemCodeLookup
    from onetime.wiring.abuse import attempts

    store = RedeemStore(table(), root_key())
    ledger = Ledger(store, table(), root_key())
    return RedeemCodeLookup(store, ledger, lists(), attempts(), clock()).look_up(typed, key_name)
