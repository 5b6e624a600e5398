"""Accounts as they are stored, and their sessions."""

from onetime.accounts.devices import Devices
from onetime.accounts.sessions import Sessions
from onetime.accounts.store import AccountStore
from onetime.wiring.addresses import addresses
from onetime.wiring.stack import clock, once, policy, root_key, table
from onetime.wiring.tokens import tokens


@once
def account_store() -> AccountStore:
    return AccountStore(table(), addresses(), root_key(), clock())


@once
def devices() -> Devices:
    return Devices(root_key(), clock())


@once
def sessions() -> Sessions:
    return Sessions(
        accounts=account_store(),
        devices=devices(),
        table=table(),
        tokens=tokens(),
        policy=policy().accounts,
        recovery=policy().recovery,
        root=root_key(),
        clock=clock(),
    )
