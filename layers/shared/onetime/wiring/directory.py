"""Listing accounts."""

from onetime.accounts.directory import AccountDirectory
from onetime.wiring.account_store import account_store
from onetime.wiring.lists import lists
from onetime.wiring.stack import once, root_key


@once
def account_directory() -> AccountDirectory:
    return AccountDirectory(account_store(), lists(), root_key())
