"""The end of every login, whatever its first factor: the second factor, and then the session."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from onetime.accounts.account import Account
from onetime.accounts.second_factor import SecondFactor
from onetime.accounts.sessions import Opener, Session, Sessions
from onetime.accounts.store import AccountStore, LoginTakenError
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.components import component
from onetime.storage.documents import until_settled
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import Write


class Opened(NamedTuple):
    """What a right first factor has opened."""

    old: Account
    new: Account
    """As the login leaves it, apart from the second factor."""
    use: str
    """Names the first factor, so that a retry can repeat the second with this one only."""
    spending: Sequence[Write] = ()
    device: str | None = None
    opener: Opener = "login"


@component
class LoginEnding:
    accounts: AccountStore
    sessions: Sessions
    second_factor: SecondFactor
    table: Table

    def finish(self, opening: Callable[[], Opened], code: str | None, caller: Caller) -> Session:
        """`opening` is called again if the account changes before the login is stored."""

        def attempt() -> Session:
            old, new, use, spending, device, opener = opening()
            passed = self.second_factor.passed(old, code, caller, use)
            if passed.authenticator != old.authenticator:
                new = new.but(authenticator=passed.authenticator)
            if opener == "login":
                session, start = self.sessions.starting(new, caller, device)
                spending = [*spending, start]
            else:
                session = self.sessions.for_password_change(new, caller, opener, issued_at=new.now)
            if opener == "login" and new == old and len(spending) == 1:
                # A session belongs to the epoch that was read, so a change since then has ended it.
                self.table.put(start)
            else:
                self._save(old, new, spending)
            telemetry.record("logged_in", account=new.id)
            return session

        return until_settled(attempt)

    def _save(self, old: Account, new: Account, also: Sequence[Write]) -> None:
        try:
            self.accounts.save(old, new, *also)
        except LoginTakenError:  # Another first login has made the account. This one joins it.
            raise ConditionFailedError({}) from None
