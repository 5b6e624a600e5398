"""Log in with a password, temporary password, proof or passkey. Password failures look alike."""

from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field, model_validator

from onetime.abuse.attempts import Attempt, Attempts
from onetime.abuse.captcha import CaptchaVerifier
from onetime.accounts.account import Account
from onetime.accounts.credentials.devices import Devices
from onetime.accounts.credentials.passwords import PasswordCheck, refuse_credentials
from onetime.accounts.login.ending import LoginEnding, Opened
from onetime.accounts.login.sessions import Opener, Session, Sessions
from onetime.accounts.login.with_passkey import PasskeyLogin
from onetime.accounts.login.with_proof import ProofLogin
from onetime.accounts.shapes import Login, LoginCountry
from onetime.accounts.store import AccountStore
from onetime.accounts.temporary_password import TemporaryPassword, temporary_password_digest
from onetime.authenticators.judge import AuthenticatorCode
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.errors import RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.core.models import PublicRequest
from onetime.core.policy import Limit, RecoveryPolicy
from onetime.core.telemetry import Metric
from onetime.delivery.counts import Count
from onetime.delivery.refusals import Refusals
from onetime.passkeys.state import Credential
from onetime.storage.replays import Idempotency
from onetime.storage.table import ContentionError


@dataclass(frozen=True)
class TemporaryLogin:
    accounts: AccountStore
    sessions: Sessions
    ending: LoginEnding
    policy: RecoveryPolicy
    root: RootKey
    clock: Clock

    def judge(self, account_id: str, typed: str, caller: Caller) -> Account | None:
        """Return the account if this is its temporary password, and otherwise count a miss."""
        guess = temporary_password_digest(self.root, account_id, typed)
        account = self.accounts.try_temporary_password(
            account_id, guess, failures=self.policy.failures
        )
        return account if account and self._opens(account, typed, caller) else None

    def spend(self, judged: Account, typed: str, code: str | None, caller: Caller) -> Session:
        """Use up the password that `judge` found, unless another request gets in first."""

        def opening() -> Opened:
            account = self.accounts.get(judged.id)
            kept = account and self._opens(account, typed, caller)
            if not (account and kept):
                refuse_credentials(account)
            is_settled = kept is account.temporary
            opener: Opener = "settled_number" if is_settled else "provisional_number"
            if kept.used_at is not None:
                raise _RetryError(
                    self.sessions.for_password_change(
                        account, caller, opener, issued_at=kept.used_at
                    )
                )
            number = account.settled_mobile if is_settled else account.mobile
            key = Idempotency.of(caller, self.root).key
            used = kept.but(used_at=account.now, used_key=key)
            new = account.with_temporary(used, settled=is_settled)
            new = new.having_proved(number) if number else new
            if self.policy.revoke_password != "on_change":  # noqa: S105
                new = new.but(password_hash=None)
            count = Count(
                what="confirmed",
                at=kept.issued_at,
                channel=Channel.SMS,
                country=number.country if number else None,
                provider=kept.provider,
            )
            counting = [count.recording(account.now)]
            return Opened(account, new, Channel.SMS, "temporary", counting, opener=opener)

        try:
            session = self.ending.finish(opening, code, caller)
        except _RetryError as retry:
            return retry.answer
        telemetry.bind(kind="temporary_password", channel=Channel.SMS, account=judged.id)
        telemetry.record("challenge_confirmed", {Metric.CONFIRMED: 1})
        return session

    def _opens(self, account: Account, typed: str, caller: Caller) -> TemporaryPassword | None:
        """Return the password if it is unused, or if the caller repeats the login that used it."""
        guess = temporary_password_digest(self.root, account.id, typed)
        both = (account.temporary, account.provisional_temporary)
        kept = next((each for each in both if each and each.answer == guess), None)
        if kept is None or not account.active:
            return None
        if kept.used_at is None:
            return kept
        token_is_live = self.clock.now() < kept.used_at + self.policy.change_within
        is_retry = Idempotency.of(caller, self.root).has_key(kept.used_key)
        return kept if is_retry and token_is_live else None


class _RetryError(Exception):
    """The request repeats the login that used the password up."""

    def __init__(self, answer: Session) -> None:
        self.answer = answer


_DeviceToken = Annotated[str, Field(max_length=256)]


class LogIn(PublicRequest):
    login: Login | None = None
    country: LoginCountry = None
    password: str | None = Field(None, max_length=1024, repr=False)
    proof: str | None = Field(
        None,
        max_length=4096,
        repr=False,
        description="In place of `login` and `password`: a proof with the purpose `log_in`.",
    )
    passkey: Credential | None = Field(
        None, repr=False, description="In place of `login` and `password`: a passkey's answer."
    )
    code: AuthenticatorCode | None = Field(None, repr=False, description="After `CODE_REQUIRED`.")
    device_token: _DeviceToken | None = None
    device_tokens: list[_DeviceToken] | None = Field(
        None,
        max_length=20,
        description="Every token that a shared device holds. Only this account's is used.",
    )

    @property
    def tokens(self) -> list[str]:
        return [*filter(None, [self.device_token]), *(self.device_tokens or [])]

    @model_validator(mode="after")
    def _has_one_first_factor(self) -> Self:
        missing = [name for name in ("login", "password") if getattr(self, name) is None]
        others = [name for name in ("proof", "passkey") if getattr(self, name) is not None]
        if not others and missing:
            raise ValueError(f"`{missing[0]}` is required, or a `proof` or `passkey` for both")
        if others and len(missing) < 2:
            raise ValueError(f"With `{others[0]}`, leave out `login` and `password`")
        if self.passkey is not None and (self.proof is not None or self.code):
            raise ValueError("A passkey is both factors, so leave out `proof` and `code`")
        return self


@dataclass(frozen=True)
class LoginFlow:
    """Chooses the rate limits that apply, and then tries each kind of credential."""

    accounts: AccountStore
    sessions: Sessions
    devices: Devices
    password: PasswordCheck
    temporary: TemporaryLogin
    by_proof: ProofLogin
    by_passkey: PasskeyLogin
    ending: LoginEnding
    captchas: CaptchaVerifier
    attempts: Attempts
    refusals: Refusals

    def log_in(self, request: LogIn, caller: Caller) -> Session:
        self.sessions.require_signing_key()
        if request.passkey is not None:
            return self.by_passkey.log_in(request.passkey, request.tokens, caller)
        if request.proof is not None:
            return self.by_proof.log_in(request.proof, request.code, request.tokens, caller)
        login = request.login or ""
        # Naming a country must not bring a fresh counter for a username that is all digits.
        plain, readings = (self.accounts.readings(login, c) for c in (None, request.country))
        counted = list(dict.fromkeys(self.accounts.login_id(r[-1]) for r in (plain, readings)))
        login_id = counted[-1]  # Every spelling of a login shares its counters.
        telemetry.bind(kind="login", login=login_id)
        with self.refusals.noting("log_in", login_id):
            return self._with_password(request, readings, counted, caller)

    def _with_password(
        self, request: LogIn, readings: list[str], counted: list[str], caller: Caller
    ) -> Session:
        login, password = request.login or "", request.password or ""
        captcha = self.captchas.verify("log_in", request.captcha_token, caller)
        login_id = self.accounts.stored_login_id(login, request.country)
        # A login that a thief has replaced still takes the owner's temporary password.
        named = self.accounts.find_recoverable(login_id)
        account = named if named and self.accounts.logs_in_with(login_id, named) else None
        # An unknown login makes the same table calls, on an item that does not exist.
        account_id = named.id if named else counted[-1]

        with self.attempts.begin(captcha) as attempt:
            try:
                device = self._count(attempt, readings, counted, account, request.tokens, caller)
            except RefusedError as error:
                if _is_outage(error):
                    raise
                # A stranger can use up these limits, so they do not stop a temporary password.
                if opened := self.temporary.judge(account_id, password, caller):
                    return self.temporary.spend(opened, password, request.code, caller)
                raise

            if self.password.opens(account, password) and account:
                # If counting is down, a right password must get the same 503 as a wrong one.
                attempt.give_back()
                self.password.replace_imported_hash(account, password)
                return self._start(account, request.code, device, caller)

            opened = None
            try:
                opened = self.temporary.judge(account_id, password, caller)
            finally:
                if not opened:  # Counted even on a 503, which also shows that the guess was wrong.
                    attempt.fail()
            if opened is None:
                refuse_credentials(account)
            return self.temporary.spend(opened, password, request.code, caller)

    def _start(
        self, opened: Account, code: str | None, device: str | None, caller: Caller
    ) -> Session:
        unread = [opened]

        def opening() -> Opened:
            account = unread.pop() if unread else self.accounts.get(opened.id)
            if account is None or account.epoch != opened.epoch:
                refuse_credentials(account)
            return Opened(account, account, "pwd", "password", device=device)

        return self.ending.finish(opening, code, caller)

    def _count(
        self,
        attempt: Attempt,
        readings: list[str],
        login_ids: list[str],
        account: Account | None,
        tokens: list[str],
        caller: Caller,
    ) -> str | None:
        """Count on the rate limit that strangers can least reach. Return a known device's name."""
        if account and (device := self.devices.current_name(tokens, account)):
            _count_for(attempt, f"{account.id} {device}")
            return device
        if account and self.devices.has_just_recovered(account, caller):
            # A backend that names no source calls for all of the owner's devices.
            limit = (
                Limit.FAILED_LOGINS_PER_DEVICE if caller.source else Limit.FAILED_LOGINS_PER_LOGIN
            )
            attempt.count(limit, f"{account.id} recovered {account.epoch} {caller.source}")
            return None
        if any(self.devices.once_had_access(t, r, account) for t in tokens for r in readings):
            # Whoever knew an earlier password could have made any number of device tokens. So old
            # tokens share one counter, and are ignored once it is used up.
            try:
                for login_id in login_ids:
                    _count_for(attempt, f"{login_id} earlier")
            except RefusedError as error:
                if _is_outage(error):
                    raise
                telemetry.bind(device="earlier_devices_used_up")
            else:
                return None

        source, counters = caller.source, []
        for login_id in login_ids:
            from_there = source and f"{login_id} {source}"
            counters += [(Limit.FAILED_LOGINS_PER_LOGIN_AND_SOURCE, from_there)]
            counters += [(Limit.FAILED_LOGINS_PER_LOGIN, login_id)]
        attempt.count_all(*counters, (Limit.FAILED_LOGINS_PER_SOURCE, source))
        return None


def _is_outage(error: RefusedError) -> bool:
    return isinstance(error, UnavailableError) and not isinstance(error, ContentionError)


def _count_for(attempt: Attempt, device: str) -> None:
    attempt.count(Limit.FAILED_LOGINS_PER_DEVICE, device)
