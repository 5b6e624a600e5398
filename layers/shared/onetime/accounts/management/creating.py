"""The backend creates an account: a new person's, or one that moves in from another system."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Final, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from onetime.accounts.account import LONGEST_ID, Account, Status
from onetime.accounts.announcements import Cause
from onetime.accounts.credentials.imported_hashes import looks_like_a_hash, read_hash
from onetime.accounts.credentials.passwords import Passwords
from onetime.accounts.management.admin import AccountAdmin
from onetime.accounts.shapes import AccountView, Claims, Username, claims_text
from onetime.accounts.store import AccountStore, LoginTakenError
from onetime.addresses.parsing import parse_email
from onetime.authenticators.judge import imported_app, read_imported
from onetime.authenticators.state import Authenticator
from onetime.core import telemetry
from onetime.core.caller import Backend, Caller
from onetime.core.clock import Clock
from onetime.core.errors import IdempotencyConflictError, Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import Country, MessageRequest, TypedAddress
from onetime.storage.replays import Replay, Replays
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import ABSENT, Key, Put, Write

_PENDING: Final = "PENDING_EMAIL_VERIFICATION"


def chosen_id(text: str) -> str:
    if not (0 < len(text) <= LONGEST_ID and text.isprintable() and text == text.strip()):
        raise ValueError(
            f"an id is 1 to {LONGEST_ID} visible characters, with no space at its ends"
        )
    if "/" in text or text in (".", ".."):
        raise ValueError("an id is part of a path, so it has no / and is not . or ..")
    return text


class CreateAccount(MessageRequest):
    account_id: Annotated[str, AfterValidator(chosen_id)] | None = Field(
        None, description="Your own, of up to 128 characters. Logs have it, so not an address."
    )
    username: Username | None = None
    email: TypedAddress | None = None
    email_verified: bool = Field(False, description="You vouch for the address; nothing is mailed.")
    phone: TypedAddress | None = None
    phone_login: bool = Field(False, description="`phone` is a login, not only for recovery.")
    country: Country | None = Field(None, description="The country of a national phone number.")
    password: str | None = Field(None, repr=False)
    password_hash: str | None = Field(
        None,
        repr=False,
        description="In place of `password`: another system's hash of it.",
    )
    totp_secret: Annotated[str, Field(max_length=1024), AfterValidator(read_imported)] | None = (
        Field(
            None,
            repr=False,
            description="An authenticator's Base32 secret, or its `otpauth:` link.",
        )
    )
    claims: Claims | None = None
    imported: Literal["once", "again"] | None = Field(
        None, description="Remember the id and logins. `once` refuses any that an import has had."
    )
    status: Status | None = Field(
        None,
        description="With it, nothing is mailed. Default: pending if the address is unverified.",
    )

    @property
    def unverified(self) -> bool:
        return self.email is not None and not self.email_verified

    @property
    def is_pending(self) -> bool:
        """A phone login needs no e-mail address, so it does not wait for one unless told to."""
        return self.unverified and (not self.phone_login or self.status == _PENDING)

    @property
    def only_asks_for_email(self) -> bool:
        return self.unverified and not self.is_pending

    @field_validator("password")
    @classmethod
    def _is_not_a_hash(cls, password: str | None) -> str | None:
        # A hash as the password would admit anyone with the old table, but not the owner.
        if password and looks_like_a_hash(password):
            raise ValueError("this is a hash; send it as `password_hash`, or leave it out")
        return password

    @field_validator("password_hash")
    @classmethod
    def _can_be_imported(cls, password_hash: str | None) -> str | None:
        if password_hash is None:
            return None
        read_hash(password_hash.strip())
        return password_hash.strip()

    @model_validator(mode="after")
    def _has_one_password(self) -> Self:
        if self.password is not None and self.password_hash is not None:
            raise ValueError("Send `password` or `password_hash`, not both")
        return self

    @model_validator(mode="after")
    def _has_a_login(self) -> Self:
        if self.phone_login and self.phone is None:
            raise ValueError("`phone_login` needs `phone`")
        if self.username is None and self.email is None and not self.phone_login:
            raise ValueError("An account needs `username` or `email`, or `phone_login`")
        return self

    @model_validator(mode="after")
    def _status_fits_the_address(self) -> Self:
        if self.status == "ACTIVE" and self.is_pending:
            raise ValueError(
                "An active account with `email` needs `email_verified` or `phone_login`"
            )
        if self.status == _PENDING and not self.unverified:
            raise ValueError("A pending account needs an `email` that is not verified")
        return self


@dataclass(frozen=True)
class AccountCreator:
    admin: AccountAdmin
    accounts: AccountStore
    replays: Replays
    passwords: Passwords
    table: Table
    root: RootKey
    clock: Clock

    def create(self, request: CreateAccount, caller: Caller[Backend]) -> AccountView:
        account = self._with_credentials(self._new_account(request, caller), request)

        def make(replay: Replay) -> Account:
            is_invited = request.unverified and not request.status
            invitation = self.admin.inviting(account, caller) if is_invited else []
            also = [*invitation, *replay.recording(account.id)]
            cause = Cause(key_name=caller.principal.key_name)
            if request.imported:
                self._import(account, request, also, cause)
            else:
                self.accounts.save(None, account, *also, cause=cause)
            telemetry.record("account_created", account=account.id)
            return account

        logins, again = " ".join(sorted(account.logins)), partial(self._made_before, request)
        return AccountView.of(
            self.replays.run(caller, "create_account", logins, request, first=make, again=again)
        )

    def _new_account(self, request: CreateAccount, caller: Caller) -> Account:
        email = None if request.email is None else parse_email(request.email).value
        account = Account(
            now=self.clock.now(),
            status=_PENDING if request.is_pending else "ACTIVE",
            username=request.username,
            email=None if request.only_asks_for_email else email,
            phone_login=request.phone_login,
            claims=claims_text(request.claims),
            locales=list(caller.locales),
            brand=caller.brand,
            created_at=self.clock.now(),
        ).with_phone(self.admin.phone(request.phone, request.country, is_login=request.phone_login))
        if request.account_id:
            account = account.under_id(request.account_id)
        if request.status == "SUSPENDED":
            account = account.suspended()
        return account.asking_for_email(email) if request.only_asks_for_email else account

    def _with_credentials(self, account: Account, request: CreateAccount) -> Account:
        if request.password is not None:
            account = account.but(
                password_hash=self.passwords.hash(request.password, account.logins)
            )
        if request.password_hash is not None:
            account = account.but(password_hash=self.passwords.take_over(request.password_hash))
        if request.totp_secret is not None:
            app = imported_app(request.totp_secret, self.root, account.now)
            account = account.but(authenticator=Authenticator(app=app))
        return account

    def _import(
        self, account: Account, request: CreateAccount, also: list[Write], cause: Cause
    ) -> None:
        """Save the account, with a record of its id and of each login that outlasts it.

        The owner may change their login, or be deleted. Without the records, the same file would
        then make the account again, with its old password.
        """
        logins = account.logins_by_field
        names = {
            "account_id": request.account_id and f"id:{request.account_id}",
            "email": account.email or account.pending_email,
            **logins,
        }
        keys = {f: Key(f"imported#{self.accounts.login_id(n)}") for f, n in names.items() if n}
        is_new = [ABSENT] if request.imported == "once" else []
        records = [Put(key, {"account_id": account.id}, when=is_new) for key in keys.values()]
        try:
            self.accounts.save(None, account, *records, *also, cause=cause)
        except ConditionFailedError as error:
            if seen := {
                f: error.found[k]["account_id"] for f, k in keys.items() if k in error.found
            }:
                raise _already_imported(seen) from None
            raise
        except LoginTakenError as error:
            # If one account has all of these logins, it is this person's: record it as imported.
            owner, *others = {error.owners.get(field) for field in logins}
            if others or owner is None:
                raise
            self.table.transact(*(Put(keys[field], {"account_id": owner}) for field in logins))
            raise _already_imported(dict.fromkeys(logins, owner)) from None

    def _made_before(self, request: CreateAccount, account_id: str) -> Account:
        """Answer a retry. Receipts omit the password, so compare it unless it may have changed."""
        account = self.accounts.existing(account_id)
        typed = request.password if account.epoch == account.first_epoch else None
        if typed is not None and not self.passwords.matches(typed, account.password_hash):
            raise IdempotencyConflictError
        return account


def _already_imported(seen: dict[str, str]) -> RefusedError:
    detail = f"An import has had this {' and '.join(seen)}. Its account may have changed or gone."
    return RefusedError(Refusal.ALREADY_IMPORTED, detail, imported=seen)
