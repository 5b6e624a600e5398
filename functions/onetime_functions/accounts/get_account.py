"""Get an account."""

from onetime.accounts.management.admin import AccountAdmin
from onetime.accounts.shapes import AccountView
from onetime.core.api_keys import Scope
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.ACCOUNTS, Scope.ACCOUNTS_READ))
def handler(account_id: str, *, admin: AccountAdmin) -> AccountView:
    return AccountView.of(admin.get(account_id))
