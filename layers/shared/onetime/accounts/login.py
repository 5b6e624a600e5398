"""Log in. Every failure does the same work and gets the same answer."""

from dataclasses import dataclass

from pydantic import Field

from onetime.abuse.captcha import Clearance, Gate
from onetime.abuse.limiter import Hits, Limiter, all_or_none
from onetime.accounts.account import Account
from onetime.accounts.logins import Login
from onetime.accounts.passwords import Passwords
from onetime.accounts.sessions import EARLIER_DEVICES, Bearer, Session, Sessions
from onetime.accounts.store import AccountStore
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.documents import until_settled
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import PublicRequest
from onetime.core.policy import RecoveryPolicy
from onetime.core.table import Table
from onetime.core.telemetry import Metric
from onetime.core.typed_text import without_separators


class LogIn(PublicRequest):
    login: Login
    password: str = Field(max_length=1024, repr=False)
    device_token: str | None = Field(None, max_length=256)


def temporary_password_digest(root: RootKey, account_id: str, typed: str) -> str:
    return root.digest("temporary-password", account_id, without_separators(typed))


@dataclass(frozen=True)
class Authenticator:
    """Counts each attempt as a failure before hashing, and takes that back on success."""

    accounts: AccountStore
    sessions: Sessions
    passwords: Passwords
    gate: Gate
    limiter: Limiter
    table: Table
    recovery: RecoveryPolicy
    root: RootKey

    def log_in(self, request: LogIn, caller: Caller) -> Session:
        login_id = self.accounts.login_id(request.login)
        telemetry.bind(kind="login", login=login_id)
        clearance = self.gate.clearance("log_in", request.captcha_token, caller)
        # Only the account can say whether a device token is its own. Any other request is counted
        # before anything is looked up.
        account = self.accounts.find(login_id) if request.device_token else None
        device = self.sessions.device_of(request.device_token, account)
        if account and device:
            hits = self._count_for_device(account, device, clearance)
        else:
            hits = self._count_for_stranger(login_id, caller.source, clearance)
        if not request.device_token:
            account = self.accounts.find(login_id)

        known_hash = account.password_hash if account and account.active else None
        if self.passwords.matches(request.password, known_hash) and account:
            device = None if device == EARLIER_DEVICES else device
            session, start = self.sessions.starting(account, caller, device)
            self.table.put(start)
            telemetry.record("logged_in", account=account.id)
        else:
            session = self._with_temporary_password(account, login_id, request.password, caller)
        self.limiter.refund(hits)
        return session

    def confirm_password(self, bearer: Bearer, password: str | None, clearance: Clearance) -> None:
        """Ask for the password again. Each session has a counter, so a thief blocks only itself."""
        hits = self._count_for_device(bearer.account, f"session {bearer.session_id}", clearance)
        if not self.passwords.matches(password or "", bearer.account.password_hash):
            raise _invalid_credentials("wrong_password", bearer.account)
        self.limiter.refund(hits)

    def _with_temporary_password(
        self, found: Account | None, login_id: str, typed: str, caller: Caller
    ) -> Session:
        account_id = found.id if found else login_id
        guess = temporary_password_digest(self.root, account_id, typed)

        def attempt() -> Account:
            account = self.accounts.try_temporary_password(
                account_id, guess, failures=self.recovery.failures
            )
            if account is None or not account.active:
                reason = "wrong_password" if found and found.active else "no_active_account"
                raise _invalid_credentials(reason, found)
            if account.password_hash:
                self.accounts.save(account, account.but(password_hash=None))
            return account

        self.sessions.tokens.signing_key()  # An outage must not end the old password for nothing.
        account = until_settled(attempt)
        telemetry.bind(kind="temporary_password", channel="sms", account=account.id)
        telemetry.record("challenge_confirmed", {Metric.CONFIRMED: 1})
        return self.sessions.for_password_change(account, caller)

    def _count_for_device(self, account: Account, device: str, clearance: Clearance) -> Hits:
        return self.limiter.hit("failed_logins_per_device", f"{account.id} {device}", clearance)

    def _count_for_stranger(self, login_id: str, source: str | None, clearance: Clearance) -> Hits:
        with all_or_none(self.limiter) as hits:
            pair = source and f"{login_id} {source}"
            hits += self.limiter.hit("failed_logins_per_login_and_source", pair, clearance)
            hits += self.limiter.hit("failed_logins_per_login", login_id, clearance)
            hits += self.limiter.hit("failed_logins_per_source", source, clearance)
        return hits


def _invalid_credentials(reason: str, account: Account | None) -> RefusedError:
    telemetry.record("login_failed", {Metric.FAILED_LOGINS: 1}, account=account and account.id)
    detail = "The login or the password is wrong. Try again, or recover the account."
    return RefusedError(Refusal.INVALID_CREDENTIALS, detail, reason=reason)
