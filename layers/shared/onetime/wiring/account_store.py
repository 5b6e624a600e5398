"""Accounts as they are stored, apart from sessions, so that reading one loads no signing key."""

from onetime.accounts.store import AccountStore
from onetime.wiring.addresses import addresses
from onetime.wiring.stack import clock, once, root_key, table


@once
def account_store() -> AccountStore:
    return AccountStore(table(), addresses(), root_key(), clock())
