"""List an account's open sessions, latest login first."""

from onetime.accounts.management.open_sessions import OpenSessions, SessionList
from onetime.accounts.store import AccountStore
from onetime.core.api_keys import Scope
from onetime.core.models import ListRequest
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.ACCOUNTS, Scope.ACCOUNTS_READ, Scope.SUPPORT))
def handler(
    request: ListRequest, account_id: str, *, sessions: OpenSessions, accounts: AccountStore
) -> SessionList:
    return sessions.page(accounts.existing(account_id), request)
