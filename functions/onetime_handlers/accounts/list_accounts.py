"""List the accounts."""

from onetime import cold_start
from onetime.accounts.directory import AccountList
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.models import ListRequest
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.directory import account_directory


@cold_start.prepares(account_directory)
@endpoint(ListRequest, access=key_with(Scope.ACCOUNTS))
def handler(request: ListRequest, caller: Caller) -> AccountList:
    return account_directory().page(request)
