"""Get an account."""

from onetime.accounts.shapes import AccountView
from onetime.accounts.store import AccountStore
from onetime.core.api_keys import Scope
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.ACCOUNTS, Scope.ACCOUNTS_READ))
def handler(account_id: str, *, accounts: AccountStore) -> AccountView:
    return AccountView.of(accounts.existing(account_id))
