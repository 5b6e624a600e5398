"""Log in by spending a proof. Where sign-up is public, the first login makes the account."""

from dataclasses import dataclass

from onetime.accounts.account import Account, login_of
from onetime.accounts.credentials.devices import Devices
from onetime.accounts.credentials.moved_numbers import MovedNumbers
from onetime.accounts.credentials.proofs import AccountProofs, ProvenAddress
from onetime.accounts.login.ending import LoginEnding, Opened
from onetime.accounts.login.sessions import Session
from onetime.accounts.store import AccountStore
from onetime.addresses.address import Address
from onetime.codes.state import LOG_IN
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.settings import Settings
from onetime.core.tokens import CLOCK_SKEW
from onetime.delivery.refusals import Refusals


@dataclass(frozen=True)
class ProofLogin:
    accounts: AccountStore
    devices: Devices
    moved: MovedNumbers
    proofs: AccountProofs
    ending: LoginEnding
    refusals: Refusals
    stack: Settings
    clock: Clock

    def log_in(
        self, token: str, code: str | None, device_tokens: list[str], caller: Caller
    ) -> Session:
        proven = self.proofs.of_a_login(token)
        login_id = self.accounts.login_id(login_of(proven.address))
        telemetry.bind(kind="login", login=login_id)

        is_new = False

        def opening() -> Opened:
            nonlocal is_new
            old = self._account_of(proven.address, login_id) or self._new_account(proven, caller)
            # A retry finds the account that its first try made after the code was checked.
            is_new = old.version is None or old.created_at >= proven.proof.iat + CLOCK_SKEW
            new = _opened_by(proven.address, old).having_proved(proven.address)
            # Checked before the second factor, so that a spent proof buys no guesses at the code.
            spending = self.proofs.spending([proven], new, caller, LOG_IN)
            device = self.devices.current_name(device_tokens, new)
            return Opened(old, new, proven.proof.channel, proven.proof.jti, spending, device)

        with self.refusals.noting("log_in", login_id):
            session = self.ending.finish(opening, code, caller)
        return session.but(new_account=is_new or None)

    def _account_of(self, address: Address, login_id: str) -> Account | None:
        account = self.accounts.find_recoverable(login_id)
        if account and not self.accounts.logs_in_with(login_id, account):
            detail = (
                "This account has a new address. If that was not you, recover it by this one, or "
                "contact support."
            )
            refusal = RefusedError(Refusal.INVALID_CREDENTIALS, detail, reason="login_replaced")
            raise refusal.showing("login_replaced")
        if not (account and address.is_phone and self.moved.release_if_moved(account, address)):
            return account
        if self.accounts.find(login_id):
            detail = "This number's account is long unused, and may be another's. Contact support."
            raise RefusedError(Refusal.INVALID_CREDENTIALS, detail, reason="number_moved")
        return None

    def _new_account(self, proven: ProvenAddress, caller: Caller) -> Account:
        if not self.stack.public_sign_up:
            detail = "No account logs in with this address, and sign-up is closed. Ask for one."
            raise RefusedError(Refusal.SIGN_UP_CLOSED, detail)
        account = Account(
            now=self.clock.now(),
            status="PENDING_EMAIL_VERIFICATION",
            locales=list(caller.locales),
            brand=proven.proof.brand,
            created_at=self.clock.now(),
        )
        if proven.address.is_phone:
            return account.with_phone(proven.address).but(phone_login=True)
        return account.but(email=proven.address.value)


def _opened_by(address: Address, account: Account) -> Account:
    """Return the account as active, or refuse. A proof's holder may be told the reason."""
    if account.active:
        return account
    if account.status == "SUSPENDED":
        detail = "This account is suspended. Contact support."
    elif address.is_phone and account.email:
        detail = "This account's e-mail address is not confirmed. Ask for its link again."
    else:
        return (account if address.is_phone else account.without_what_was_planted()).but(
            status="ACTIVE"
        )
    raise RefusedError(Refusal.INVALID_CREDENTIALS, detail, reason="no_active_account")
