"""Sessions and devices."""

from onetime.accounts.devices import Devices
from onetime.accounts.sessions import Sessions
from onetime.wiring.account_store import account_store
from onetime.wiring.stack import clock, once, policy, root_key, table
from onetime.wiring.tokens import tokens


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
