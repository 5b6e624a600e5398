"""Logging in with a proof, which spends it. Where sign-up is public, it can make the account."""

from onetime.accounts.account import Account, login_of
from onetime.accounts.devices import Devices
from onetime.accounts.proofs import AccountProofs
from onetime.accounts.second_factor import SecondFactor
from onetime.accounts.sessions import Session, Sessions
from onetime.accounts.store import AccountStore, LoginTakenError
from onetime.addresses.address import Address
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.delivery.refusals import Refusals
from onetime.storage.documents import until_settled
from onetime.storage.table import ConditionFailedError


@component
class ProofLogin:
    accounts: AccountStore
    sessions: Sessions
    devices: Devices
    proofs: AccountProofs
    second_factor: SecondFactor
    refusals: Refusals
    sign_up_open: bool
    clock: Clock

    def log_in(self, token: str, code: str | None, device_token: str, caller: Caller) -> Session:
        proven = self.proofs.of_a_login(token)
        login_id = self.accounts.login_id(login_of(proven.address))
        telemetry.bind(kind="login", login=login_id)

        def attempt() -> Session:
            old = self.accounts.find(login_id) or self._new_account(proven.address, caller)
            new = _opened_by(proven.address, old)
            # First, so that a spent proof cannot be used to guess at the second factor.
            spending = self.proofs.spending([proven], new, caller, "log_in")
            new = self.second_factor.passed(new, code, caller, proven.proof.jti).but(
                verified_at=self.clock.now()
            )
            device = self.devices.current_name(device_token, new)
            session, start = self.sessions.starting(new, caller, device)
            try:
                self.accounts.save(old, new, *spending, start)
            except LoginTakenError:  # Another first login has made the account. This one joins it.
                raise ConditionFailedError({}) from None
            telemetry.record("logged_in", account=new.id)
            return session

        with self.refusals.noting("log_in", login_id):
            return until_settled(attempt)

    def _new_account(self, address: Address, caller: Caller) -> Account:
        if not self.sign_up_open:
            detail = "No account logs in with this address, and sign-up is closed. Ask for one."
            raise RefusedError(Refusal.SIGN_UP_CLOSED, detail)
        account = Account(
            status="PENDING_EMAIL_VERIFICATION",
            locales=list(caller.locales),
            created_at=self.clock.now(),
        )
        if address.is_phone:
            return account.with_phone(address).but(phone_login=True)
        return account.but(email=address.value)


def _opened_by(address: Address, account: Account) -> Account:
    """Return the account as active, or refuse. Whoever has the proof may know why."""
    if account.active:
        return account
    if account.status == "SUSPENDED":
        detail = "This account is suspended. Contact support."
    elif address.is_phone and account.email:
        detail = "This account's e-mail address is not confirmed. Ask for its link again."
    elif account.password_hash is None:
        return account.but(status="ACTIVE")
    else:
        # Whoever chose this password and number never showed that the address was theirs.
        return account.with_phone(None).but(status="ACTIVE", password_hash=None)
    raise RefusedError(Refusal.INVALID_CREDENTIALS, detail, reason="no_active_account")
