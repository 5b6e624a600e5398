"""List the accounts."""

from onetime.accounts.support import AccountDirectory, AccountList
from onetime.core.api_keys import Scope
from onetime.core.models import ListRequest
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.ACCOUNTS, Scope.ACCOUNTS_READ))
def handler(request: ListRequest, *, directory: AccountDirectory) -> AccountList:
    return directory.page(request)
