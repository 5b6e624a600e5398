"""A session alone changes nothing: each change asks for the password, a proof or a passkey."""

import math
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field, model_validator

from onetime.abuse.captcha import CaptchaResult
from onetime.accounts.account import Account, login_of
from onetime.accounts.credentials.passwords import PasswordCheck, refuse_credentials
from onetime.accounts.credentials.proofs import AccountProofs, Evidence, addresses_in
from onetime.accounts.login.ending import SecondFactor
from onetime.accounts.login.sessions import SignedIn
from onetime.addresses.address import Address
from onetime.authenticators.judge import AuthenticatorCode
from onetime.core.caller import Caller
from onetime.core.clock import DAY
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import PublicRequest
from onetime.passkeys.relying_party import RelyingParty
from onetime.passkeys.state import Credential
from onetime.storage.writes import Put

_Proof = Annotated[str | None, Field(max_length=4096, repr=False)]


class WithoutAPassword(PublicRequest):
    """A request in which something else may stand in for the password."""

    login_proof: _Proof = Field(
        None, description="In place of the password: a proof of the login, purpose `log_in`."
    )
    passkey: Credential | None = Field(
        None, repr=False, description="In place of the password: a passkey's answer."
    )

    def require_one(self, *names: str) -> None:
        if sum(getattr(self, name) is not None for name in names) != 1:
            first, second, third = (f"`{name}`" for name in names)
            raise ValueError(f"{first} is required, or in its place {second} or {third}")


class ByTheOwner(WithoutAPassword):
    password: str | None = Field(None, repr=False)

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        self.require_one("password", "login_proof", "passkey")
        return self


class ChangeOfAddress(ByTheOwner):
    owner_proof: _Proof = Field(
        None, description="Of a settled address, purpose `owner`. It settles the change at once."
    )
    code: AuthenticatorCode | None = Field(
        None, repr=False, description="The authenticator's code, which settles the change too."
    )


class OwnersProof(WithoutAPassword):
    """A request for which the password is not enough, since a thief may have it."""

    owner_proof: _Proof = Field(None, description="Of a settled address, purpose `owner`.")

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        self.require_one("owner_proof", "login_proof", "passkey")
        return self


class OwnersProofAndCode(OwnersProof):
    code: AuthenticatorCode | None = Field(None, repr=False, description="After `CODE_REQUIRED`.")


def require_settled(account: Account, proven: Address) -> None:
    """Refuse a provisional address, which anyone with the password could add and prove."""
    if account.is_settled(proven):
        return
    settles_at = account.settles_at(proven)
    if settles_at is None:
        detail = (
            "This proof is for an address that the account does not have. Verify one of its own."
        )
        raise _unsettled("other_address", detail)
    wait = settles_at - account.now
    detail = f"This address is new on the account, and counts in {math.ceil(wait / DAY)} day(s)."
    if any(map(account.is_settled, account.addresses)):
        detail += " Until then, verify one that the account has had for longer."
        raise _unsettled("other_address", detail, retry_after=wait)
    raise _unsettled("address_too_new", detail, retry_after=wait)


def _unsettled(why: str, detail: str, **fields: object) -> RefusedError:
    refusal = RefusedError(Refusal.PROOF_INVALID, detail, reason="proof:address", **fields)
    return refusal.showing(why)


@dataclass(frozen=True)
class OwnerCheck:
    password_check: PasswordCheck
    proofs: AccountProofs
    party: RelyingParty
    second_factor: SecondFactor

    def confirm(
        self, who: SignedIn, password: str | None, request: WithoutAPassword, captcha: CaptchaResult
    ) -> list[Evidence]:
        """Return what the change has to spend, if something stood in for the password."""
        if shown := self._in_place_of_the_password(who.account, request):
            return shown
        if password is None:
            detail = "Send the current password, or `login_proof` or `passkey` in its place."
            raise RefusedError(Refusal.INVALID_CREDENTIALS, detail, reason="no_password")
        # Each session has its own counter, so a thief's guesses block only the thief.
        counter = f"session {who.session_id}"
        if not self.password_check.is_right(who.account, password, counter, captcha):
            refuse_credentials(who.account)
        return []

    def prove(
        self, account: Account, request: OwnersProof, caller: Caller, use: str
    ) -> tuple[Account, list[Put]]:
        """Require a settled address or a passkey, and the app's code if the request takes one.

        Returns the account with the proof noted and the code used up, and the proof's spending.
        """
        shown = self._in_place_of_the_password(account, request)
        shown = shown or [self.proofs.read(request.owner_proof or "", "owner")]
        for address in addresses_in(shown):
            require_settled(account, address)
        # Checked before the second factor, so that a spent proof buys no guesses at the code.
        spending = self.proofs.spending(shown, account, caller, use)
        if isinstance(request, OwnersProofAndCode):
            account = self.second_factor.passed(account, request.code, caller, use)
        return account.having_proved(*addresses_in(shown)), spending

    def _in_place_of_the_password(
        self, account: Account, request: WithoutAPassword
    ) -> list[Evidence]:
        if request.passkey is not None:
            return [self.party.used(request.passkey)]
        if request.login_proof is None:
            return []
        proven = self.proofs.of_a_login(request.login_proof)
        if login_of(proven.address) not in account.logins:
            detail = "`login_proof` is for an address that this account does not log in with."
            raise RefusedError(Refusal.PROOF_INVALID, detail, reason="proof:not_the_login")
        return [proven]
