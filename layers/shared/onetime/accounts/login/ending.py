"""The end of a login by password or code: the second factor, and then the session."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from onetime.accounts.account import Account
from onetime.accounts.announcements import OWNER, RECOVERY, Cause
from onetime.accounts.login.chains import LoggedIn
from onetime.accounts.login.sessions import Opener, Session, Sessions
from onetime.accounts.store import AccountStore, LoginTakenError
from onetime.authenticators.judge import AuthenticatorJudge, Retry
from onetime.authenticators.state import Authenticator
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.errors import Refusal, RefusedError
from onetime.storage.table import ConditionFailedError, Table, until_settled
from onetime.storage.writes import Write


@dataclass(frozen=True)
class SecondFactor:
    judge: AuthenticatorJudge
    accounts: AccountStore

    def passed(self, account: Account, code: str | None, caller: Caller, use: str) -> Account:
        """Return the account with the code used up. Save it along with whatever the code opens.

        Raises:
            RefusedError: CODE_REQUIRED, or the code's refusal. A miss has been stored.
            ConditionFailedError: The account has changed since it was read.
        """
        kept = account.authenticator
        if kept.app is None:
            return account
        telemetry.bind(account=account.id)
        if not code:
            detail = "Repeat the request with `code`: the authenticator app's, or a backup code."
            raise RefusedError(Refusal.CODE_REQUIRED, detail)
        retry = Retry(caller.idempotency_key, use)
        verdict = self.judge.judge(kept, code, retry, app=kept.app, new=None)
        if verdict.refusal:
            self.refuse(account, verdict.authenticator, verdict.refusal)
        return account.but(authenticator=verdict.authenticator)

    def refuse(self, account: Account, judged: Authenticator, refusal: RefusedError) -> NoReturn:
        """Store any miss that the judge has counted, and only then raise the refusal."""
        if judged != account.authenticator:
            self.accounts.save(account, account.but(authenticator=judged))
        raise refusal


class Opened(NamedTuple):
    """What a right first factor has opened."""

    old: Account
    new: Account
    """The account as the login leaves it, apart from the second factor."""
    method: str
    """The first factor's kind, for the token's `amr`."""
    use: str
    """Names the first factor, so that a retry can reuse its code only with the same one."""
    spending: Sequence[Write] = ()
    device: str | None = None
    opener: Opener = "login"


@dataclass(frozen=True)
class LoginEnding:
    accounts: AccountStore
    sessions: Sessions
    second_factor: SecondFactor
    table: Table

    def finish(self, opening: Callable[[], Opened], code: str | None, caller: Caller) -> Session:
        """Check the second factor and start a session. A changed account reruns `opening`."""

        def attempt() -> Session:
            old, new, method, use, spending, device, opener = opening()
            passed = self.second_factor.passed(old, code, caller, use)
            if passed.authenticator != old.authenticator:
                new = new.but(authenticator=passed.authenticator)
            start: Sequence[Write] = ()
            if opener == "login":
                now = self.sessions.clock.now()
                login = LoggedIn.by(method, new, caller, now)
                session, start = self.sessions.starting(new, caller, login, now=now, device=device)
            else:
                session = self.sessions.for_password_change(new, caller, opener, issued_at=new.now)
            if new == old and not spending:
                # No need to check the account: if its epoch has changed, this session is dead.
                self.table.transact(*start)
            else:
                cause = Cause(OWNER if opener == "login" else RECOVERY)
                self._save(old, new, [*spending, *start], cause)
            telemetry.record("logged_in", account=new.id)
            return session

        return until_settled(attempt)

    def _save(self, old: Account, new: Account, also: Sequence[Write], cause: Cause) -> None:
        try:
            self.accounts.save(old, new, *also, cause=cause)
        except LoginTakenError:  # A simultaneous first login made the account, so retry.
            raise ConditionFailedError({}) from None
