"""Log in with a passkey. It is both factors and cannot be guessed, so nothing is counted."""

from dataclasses import dataclass

from onetime.accounts.credentials.devices import Devices
from onetime.accounts.login.chains import LoggedIn
from onetime.accounts.login.sessions import Session, Sessions
from onetime.accounts.store import AccountStore
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.keys import RootKey
from onetime.passkeys.relying_party import PasskeyRefusedError, RelyingParty
from onetime.passkeys.state import Credential
from onetime.storage.table import Table, new_marker, until_settled


@dataclass(frozen=True)
class PasskeyLogin:
    party: RelyingParty
    accounts: AccountStore
    sessions: Sessions
    devices: Devices
    table: Table
    root: RootKey

    def log_in(self, credential: Credential, device_tokens: list[str], caller: Caller) -> Session:
        telemetry.bind(kind="login")
        return until_settled(lambda: self._attempt(credential, device_tokens, caller))

    def _attempt(self, credential: Credential, device_tokens: list[str], caller: Caller) -> Session:
        assertion = self.party.used(credential)
        passkey, challenge = assertion.passkey, assertion.challenge
        if passkey.account_id is None:
            raise PasskeyRefusedError("passkey_of_another", "This passkey is not an account's.")
        account = self.accounts.get(passkey.account_id)
        if account is None or passkey.id not in account.passkeys:
            raise PasskeyRefusedError("passkey_unknown")
        telemetry.bind(account=account.id)
        if not account.active:
            raise PasskeyRefusedError("suspended", "This account is suspended. Contact support.")

        # A retry under the same key has the same seed, and so gets the same session.
        key = caller.idempotency_key or new_marker()
        seed = f"{challenge.nonce} {passkey.id} {account.epoch} {key}"
        spender = self.root.digest("passkey-use", seed)
        spent_at = self.party.spent_at(assertion, spender)
        now, device = spent_at or account.now, self.devices.current_name(device_tokens, account)
        login = LoggedIn.by("passkey", account, caller, now)
        session, start = self.sessions.starting(
            account, caller, login, now=now, device=device, seed=seed
        )
        if spent_at is None:
            self.table.transact(challenge.spending(spender, now), assertion.recording, *start)
        elif not self.sessions.is_as_it_started(start):
            raise PasskeyRefusedError("challenge_ended")
        telemetry.record("logged_in")
        return session
