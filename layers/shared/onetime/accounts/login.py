"""Log in. Every failure does the same work and gets the same answer."""

from pydantic import Field

from onetime.abuse.attempts import Attempt, Attempts, CounterBusyError
from onetime.abuse.captcha import Gate
from onetime.accounts.account import Account
from onetime.accounts.devices import Devices
from onetime.accounts.logins import Login
from onetime.accounts.password_check import PasswordCheck, refuse_credentials
from onetime.accounts.sessions import Session, Sessions
from onetime.accounts.store import AccountStore
from onetime.accounts.temporary_login import TemporaryLogin
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.components import component
from onetime.core.errors import RefusedError, UnavailableError
from onetime.core.limits import Limit
from onetime.core.models import PublicRequest
from onetime.core.typed_text import fold
from onetime.storage.table import Table


class LogIn(PublicRequest):
    login: Login
    password: str = Field(max_length=1024, repr=False)
    device_token: str | None = Field(None, max_length=256)


@component
class LoginFlow:
    """Chooses the counters, and then tries each kind of credential with its own check."""

    accounts: AccountStore
    sessions: Sessions
    devices: Devices
    password: PasswordCheck
    temporary: TemporaryLogin
    gate: Gate
    attempts: Attempts
    table: Table

    def log_in(self, request: LogIn, caller: Caller) -> Session:
        login_id = self.accounts.login_id(fold(request.login))
        telemetry.bind(kind="login", login=login_id)
        clearance = self.gate.clearance("log_in", request.captcha_token, caller)
        self.sessions.require_signing_key()
        account = self.accounts.find(self.accounts.stored_login_id(request.login))
        # An unknown login makes the same table calls, on an item that does not exist.
        account_id = account.id if account else login_id

        with self.attempts.begin(clearance) as attempt:
            try:
                device = self._count(attempt, login_id, account, request, caller)
            except RefusedError as error:
                if _is_outage(error):
                    raise
                # A stranger can use up these limits, so a temporary password has only its own.
                if opened := self.temporary.judge(account_id, request.password, caller):
                    return self.temporary.spend(opened, caller) or refuse_credentials(account)
                raise

            if self.password.opens(account, request.password) and account:
                # If counting is down, a right password must get the same 503 as a wrong one.
                attempt.give_back()
                self.password.replace_imported_hash(account, request.password)
                session, start = self.sessions.starting(account, caller, device)
                self.table.put(start)
                telemetry.record("logged_in", account=account.id)
                return session

            opened = None
            try:
                opened = self.temporary.judge(account_id, request.password, caller)
            finally:
                if not opened:  # Counted even on a 503, which also shows that the guess was wrong.
                    attempt.fail()
            spent = opened and self.temporary.spend(opened, caller)
            return spent or refuse_credentials(account)

    def _count(
        self,
        attempt: Attempt,
        login_id: str,
        account: Account | None,
        request: LogIn,
        caller: Caller,
    ) -> str | None:
        """Count on whichever counter strangers can least reach. Returns a known device's name."""
        token = request.device_token or ""
        if account and (device := self.devices.current_name(token, account)):
            _count_for(attempt, f"{account.id} {device}")
            return device
        if account and self.devices.has_just_recovered(account, caller):
            _count_for(attempt, f"{account.id} recovered {account.epoch}")
            return None
        if self.devices.once_had_access(token, request.login, account):
            # Whoever knew an earlier password could have made any number of tokens. So these
            # share one counter, and when it is used up they are worth the same as none.
            try:
                _count_for(attempt, f"{login_id} earlier")
            except RefusedError as error:
                if _is_outage(error):
                    raise
                telemetry.bind(device="earlier_devices_used_up")
            else:
                return None

        source = caller.source
        attempt.count(Limit.FAILED_LOGINS_PER_LOGIN_AND_SOURCE, source and f"{login_id} {source}")
        attempt.count(Limit.FAILED_LOGINS_PER_LOGIN, login_id)
        attempt.count(Limit.FAILED_LOGINS_PER_SOURCE, source)
        return None


def _is_outage(error: RefusedError) -> bool:
    return isinstance(error, UnavailableError) and not isinstance(error, CounterBusyError)


def _count_for(attempt: Attempt, device: str) -> None:
    attempt.count(Limit.FAILED_LOGINS_PER_DEVICE, device)
