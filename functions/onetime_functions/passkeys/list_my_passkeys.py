"""List the account's passkeys, oldest first."""

from onetime.accounts.login.sessions import SESSION, SignedIn
from onetime.core.caller import Caller
from onetime.passkeys.state import PasskeyList
from onetime.storage.table import Table
from onetime.web.endpoint import endpoint


@endpoint(access=SESSION)
def handler(caller: Caller[SignedIn], *, table: Table) -> PasskeyList:
    return PasskeyList.of(caller.principal.account.passkeys, table)
