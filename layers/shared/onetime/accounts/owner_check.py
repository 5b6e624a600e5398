"""A session alone changes nothing: each change asks for the password or a proof of the login."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from onetime.abuse.captcha import Clearance
from onetime.accounts.account import login_of
from onetime.accounts.password_check import PasswordCheck
from onetime.accounts.proofs import AccountProofs, ProvenAddress
from onetime.accounts.sessions import SignedIn
from onetime.core.components import component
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


@component
class OwnerCheck:
    password_check: PasswordCheck
    proofs: AccountProofs

    def confirm(
        self, who: SignedIn, password: str | None, login_proof: str | None, clearance: Clearance
    ) -> list[ProvenAddress]:
        """Return the proof that the change has to spend, if one stood in for the password."""
        if login_proof is None and password is None:
            detail = "Send the current password, or `login_proof` in its place."
            raise RefusedError(Refusal.INVALID_CREDENTIALS, detail, reason="no_password")
        if login_proof is None:
            self.password_check.confirm(who, password, clearance)
            return []
        proven = self.proofs.of_a_login(login_proof)
        if login_of(proven.address) not in who.account.logins:
            detail = "`login_proof` is for an address that this account does not log in with."
            raise RefusedError(Refusal.PROOF_INVALID, detail, reason="proof:not_the_login")
        return [proven]
