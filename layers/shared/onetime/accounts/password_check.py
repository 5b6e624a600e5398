"""Judges an account's own password: at a login, and again before a change."""

from typing import NoReturn

from onetime.abuse.attempts import Attempts
from onetime.abuse.captcha import Clearance
from onetime.accounts.account import Account
from onetime.accounts.passwords import Passwords, is_imported
from onetime.accounts.sessions import SignedIn
from onetime.accounts.store import AccountStore
from onetime.core import telemetry
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.core.limits import Limit
from onetime.core.telemetry import Metric


@component
class PasswordCheck:
    passwords: Passwords
    attempts: Attempts
    accounts: AccountStore

    def opens(self, account: Account | None, typed: str) -> bool:
        """Takes as long for an account that does not exist, or may not log in."""
        known_hash = account.password_hash if account and account.active else None
        return self.passwords.matches(typed, known_hash)

    def replace_imported_hash(self, account: Account, right_password: str) -> None:
        if account.password_hash and is_imported(account.password_hash):
            ours = self.passwords.in_place_of(account.password_hash, right_password)
            try:
                self.accounts.swap_hash(account.id, account.password_hash, ours)
            except UnavailableError as error:  # The next login will do it.
                telemetry.record_fault(error)

    def confirm(self, who: SignedIn, typed: str | None, clearance: Clearance) -> None:
        """Ask for the password again. Each session has a counter, so a thief blocks only itself."""
        if not self.is_right(who.account, typed or "", f"session {who.session_id}", clearance):
            refuse_credentials(who.account)

    def is_right(self, account: Account, typed: str, counter: str, clearance: Clearance) -> bool:
        """Judge a guess under a counter of its own."""
        with self.attempts.begin(clearance) as attempt:
            attempt.count(Limit.FAILED_LOGINS_PER_DEVICE, f"{account.id} {counter}")
            if self.passwords.matches(typed, account.password_hash):
                attempt.give_back()
                return True
            attempt.fail()
            return False


def refuse_credentials(account: Account | None) -> NoReturn:
    telemetry.record("login_failed", {Metric.FAILED_LOGINS: 1}, account=account and account.id)
    detail = "The login or the password is wrong. Try again, or recover the account."
    reason = "wrong_password" if account and account.active else "no_active_account"
    raise RefusedError(Refusal.INVALID_CREDENTIALS, detail, reason=reason)
