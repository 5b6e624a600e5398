"""What the team's backend does with accounts."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from onetime.accounts.account import Account, AccountView, Status
from onetime.accounts.foreign_hashes import looks_like_a_hash
from onetime.accounts.imported_hashes import read_hash
from onetime.accounts.logins import Username
from onetime.accounts.passwords import Passwords
from onetime.accounts.store import AccountStore
from onetime.accounts.work import InviteWork
from onetime.addresses.address import Address
from onetime.addresses.parsing import AddressParser, parse_email
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.idempotency import Idempotency
from onetime.core.keys import RootKey
from onetime.core.models import Country, MessageRequest, Request, TypedAddress, is_none
from onetime.core.policy import LinkPolicy
from onetime.delivery.destinations import Destinations
from onetime.outbox.jobs import Job
from onetime.storage.documents import until_settled
from onetime.storage.writes import Write


class CreateAccount(MessageRequest):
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
        description="In place of `password`: its bcrypt, Argon2 or Django PBKDF2 hash.",
    )
    status: Status | None = Field(
        None,
        description="With it, nothing is mailed. Default: pending if the address is unverified.",
    )

    @property
    def unverified(self) -> bool:
        return self.email is not None and not self.email_verified

    @field_validator("password")
    @classmethod
    def _is_not_a_hash(cls, password: str | None) -> str | None:
        # Whoever had a copy of the old system's table could log in with it, and its owner not.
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
        if self.status == "ACTIVE" and self.unverified:
            raise ValueError("An active account with `email` needs `email_verified`")
        if self.status == "PENDING_EMAIL_VERIFICATION" and not self.unverified:
            raise ValueError("A pending account needs an `email` that is not verified")
        return self


class UpdateAccount(Request):
    status: Literal["ACTIVE", "SUSPENDED"] | None = None
    email: TypedAddress | None = Field(None, description="Takes effect at once. Null removes it.")
    phone: TypedAddress | None = Field(None, description="Null removes it.")
    country: Country | None = None
    pending_email: None = Field(
        None, exclude_if=is_none, description="`null` withdraws the owner's change of address."
    )
    notify: bool = Field(True, description="False adds a first `phone` without telling the owner.")


@component
class AccountAdmin:
    accounts: AccountStore
    passwords: Passwords
    addresses: AddressParser
    destinations: Destinations
    links: LinkPolicy
    root: RootKey
    clock: Clock

    def create(self, request: CreateAccount, caller: Caller) -> AccountView:
        account = Account(
            status="PENDING_EMAIL_VERIFICATION" if request.unverified else "ACTIVE",
            username=request.username,
            email=self._email(request.email),
            phone_login=request.phone_login,
            locales=list(caller.locales),
            created_at=self.clock.now(),
        ).with_phone(self._phone(request.phone, request.country, is_login=request.phone_login))
        if request.password is not None:
            account = account.but(
                password_hash=self.passwords.hash(request.password, account.logins)
            )
        if request.password_hash is not None:
            account = account.but(password_hash=self.passwords.take_over(request.password_hash))
        if request.status == "SUSPENDED":
            account = account.suspended()
        invitation = [] if request.status else self._inviting(account, caller)
        self.accounts.save(None, account, *invitation)
        telemetry.record("account_created", account=account.id)
        return AccountView.of(account)

    def get(self, account_id: str) -> Account:
        return self.accounts.existing(account_id)

    def update(self, account_id: str, request: UpdateAccount, caller: Caller) -> AccountView:
        def attempt() -> AccountView:
            old = self.get(account_id)
            new = self._updated(old, request, caller)
            link_ended = (new.email, new.status) != (old.email, old.status)
            invitation = self._inviting(new, caller) if link_ended else []
            if not request.notify and (
                old.phone not in (None, new.phone) or new.email != old.email
            ):
                detail = "`notify` can be false only for a first phone number. Leave it out."
                raise RefusedError(Refusal.INVALID_REQUEST, detail)
            self.accounts.save(old, new, *invitation, notify=request.notify)
            telemetry.record("account_updated", status=new.status)
            return AccountView.of(new)

        return until_settled(attempt)

    def delete(self, account_id: str) -> None:
        until_settled(lambda: self.accounts.delete(self.get(account_id)))
        telemetry.record("account_deleted")

    def _updated(self, account: Account, request: UpdateAccount, caller: Caller) -> Account:
        if "email" in request.model_fields_set:
            account = account.with_email(self._email(request.email)).but(email_set_at=None)
        if "pending_email" in request.model_fields_set:
            account = account.asking_for_email(None)
        if "phone" in request.model_fields_set:
            phone = self._phone(request.phone, request.country, is_login=account.phone_login)
            account = account.with_phone(phone).but(phone_set_at=None)
        # Naming an address vouches for it, even an unchanged one.
        if request.email or request.phone:
            account = account.but(addresses_unvouched=False)
        if request.status == "SUSPENDED":
            account = account.suspended()
        elif request.status:
            account = self._reinstated_or_activated(account, caller)
        if not account.logins or (not account.email and account.never_activated):
            removed = "email" if "email" in request.model_fields_set else "phone"
            detail = f"`{removed}` cannot be removed: the account could never log in."
            raise RefusedError(Refusal.INVALID_REQUEST, detail)
        return account

    def _reinstated_or_activated(self, account: Account, caller: Caller) -> Account:
        """Lifting a suspension vouches for no address, so a pending account is pending again."""
        retry = Idempotency.of(caller, self.root)
        if account.suspended_while_pending:
            pending = "PENDING_EMAIL_VERIFICATION"
            return account.but(
                status=pending, suspended_while_pending=False, reinstated_key=retry.key
            )
        if retry.has_key(account.reinstated_key):
            return account
        return account.but(status="ACTIVE")

    def _inviting(self, account: Account, caller: Caller) -> list[Write]:
        if account.status != "PENDING_EMAIL_VERIFICATION" or account.mailbox is None:
            return []
        controls, _ = self.destinations.read()
        self.destinations.require_allowed(Channel.EMAIL, account.mailbox, controls)
        work, now = InviteWork(account_id=account.id), self.clock.now()
        job = Job.asked_by(caller, work, now=now, life=self.links.life)
        return [job.model_copy(update={"locales": account.locales}).recording()]

    def _email(self, typed: str | None) -> str | None:
        return None if typed is None else parse_email(typed).value

    def _phone(self, typed: str | None, country: str | None, *, is_login: bool) -> Address | None:
        """A recovery number has to take SMS. A login's codes can come by a call."""
        channel = Channel.VOICE if is_login else Channel.SMS
        return None if typed is None else self.addresses.for_channel(channel, typed, country)
