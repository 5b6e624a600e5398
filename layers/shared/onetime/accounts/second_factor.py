"""The step that every way into an account takes, once its first factor has been found right."""

from typing import NoReturn

from onetime.accounts.account import Account
from onetime.accounts.store import AccountStore
from onetime.authenticators.judge import AuthenticatorJudge, Retry
from onetime.authenticators.state import Authenticator
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError


@component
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
        """Store the miss, if it was one, before anyone learns of it."""
        if judged != account.authenticator:
            self.accounts.save(account, account.but(authenticator=judged))
        raise refusal
