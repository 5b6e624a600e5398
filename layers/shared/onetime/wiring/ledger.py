"""Redemptions, apart from the rest of `redeem`, so that settling does not load the limits."""

from onetime.redeem.ledger import Ledger
from onetime.redeem.settling import Settler
from onetime.redeem.store import RedeemStore
from onetime.wiring.stack import clock, once, replays, root_key, table


@once
def redeem_store() -> RedeemStore:
    return RedeemStore(table(), root_key())


@once
def ledger() -> Ledger:
    return Ledger(redeem_store(), table(), root_key())


@once
def settler() -> Settler:
    return Settler(redeem_store(), ledger(), replays(), table(), clock())
