"""A session alone changes nothing: each change asks for the password or a proof of the login."""

import math
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field, model_validator

from onetime.abuse.captcha import CaptchaResult
from onetime.accounts.account import Account, login_of
from onetime.accounts.credentials.passwords import PasswordCheck, refuse_credentials
from onetime.accounts.credentials.proofs import AccountProofs, ProvenAddress
from onetime.accounts.login.sessions import SignedIn
from onetime.addresses.address import Address
from onetime.authenticators.judge import AuthenticatorCode
from onetime.core.clock import DAY
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import PublicRequest

LoginProof = Annotated[
    str | None,
    Field(
        max_length=4096,
        repr=False,
        description="In place of the password: a proof of the account's login, purpose `log_in`.",
    ),
]


class ByTheOwner(PublicRequest):
    password: str | None = Field(None, repr=False)
    login_proof: LoginProof = None

    @model_validator(mode="after")
    def _has_one_of_the_two(self) -> Self:
        if (self.password is None) == (self.login_proof is None):
            raise ValueError("`password` is required, or `login_proof` in its place")
        return self


class ChangeOfAddress(ByTheOwner):
    owner_proof: str | None = Field(
        None,
        max_length=4096,
        repr=False,
        description="Of a settled address, purpose `owner`. It settles the change at once.",
    )
    code: AuthenticatorCode | None = Field(
        None, repr=False, description="The authenticator's code, which settles the change too."
    )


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

    def confirm(
        self, who: SignedIn, password: str | None, login_proof: str | None, captcha: CaptchaResult
    ) -> list[ProvenAddress]:
        """Return the proof that the change has to spend, if one stood in for the password."""
        if login_proof is None and password is None:
            detail = "Send the current password, or `login_proof` in its place."
            raise RefusedError(Refusal.INVALID_CREDENTIALS, detail, reason="no_password")
        if login_proof is None:
            # Each session has its own counter, so a thief's guesses block only the thief.
            counter = f"session {who.session_id}"
            if not self.password_check.is_right(who.account, password or "", counter, captcha):
                refuse_credentials(who.account)
            return []
        proven = self.proofs.of_a_login(login_proof)
        if login_of(proven.address) not in who.account.logins:
            detail = "`login_proof` is for an address that this account does not log in with."
            raise RefusedError(Refusal.PROOF_INVALID, detail, reason="proof:not_the_login")
        return [proven]
