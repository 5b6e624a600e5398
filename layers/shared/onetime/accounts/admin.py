"""What the team's backend does with accounts."""

from collections.abc import Callable
from functools import partial
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from onetime.accounts.account import Account, Ends, Status
from onetime.accounts.announcements import Cause
from onetime.accounts.foreign_hashes import looks_like_a_hash
from onetime.accounts.imported_hashes import read_hash
from onetime.accounts.logins import Username
from onetime.accounts.passwords import Passwords
from onetime.accounts.store import AccountStore
from onetime.accounts.view import AccountView
from onetime.accounts.work import InviteWork
from onetime.addresses.address import Address
from onetime.addresses.parsing import AddressParser, parse_email
from onetime.core import telemetry
from onetime.core.caller import Backend, Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import IdempotencyConflictError, Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import Country, MessageRequest, Request, TypedAddress, is_none
from onetime.core.policy import LinkPolicy
from onetime.delivery.destinations import Destinations
from onetime.links.store import LinkStore
from onetime.outbox.jobs import Job
from onetime.storage.replays import Replay, Replays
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


class SecureAccount(Request):
    needs_a_body = False

    remove_authenticator: bool = Field(False, description="If the thief may have added it.")


@component
class AccountAdmin:
    accounts: AccountStore
    link_store: LinkStore
    replays: Replays
    passwords: Passwords
    addresses: AddressParser
    destinations: Destinations
    links: LinkPolicy
    root: RootKey
    clock: Clock

    def create(self, request: CreateAccount, caller: Caller[Backend]) -> AccountView:
        account = Account(
            now=self.clock.now(),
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

        def make(replay: Replay) -> Account:
            invitation = [] if request.status else self._inviting(account, caller)
            self.accounts.save(None, account, *invitation, *replay.recording(account.id))
            telemetry.record("account_created", account=account.id)
            return account

        logins, again = " ".join(sorted(account.logins)), partial(self._made_before, request)
        return AccountView.of(
            self.replays.run(caller, "create_account", logins, request, first=make, again=again)
        )

    def get(self, account_id: str) -> Account:
        return self.accounts.existing(account_id)

    def update(
        self, account_id: str, request: UpdateAccount, caller: Caller[Backend]
    ) -> AccountView:
        def changed(old: Account) -> Account:
            new = self._updated(old, request)
            # Putting a replaced address back says that a thief has had the password.
            if {new.mailbox, new.mobile} & (set(old.addresses) - {old.mailbox, old.mobile}):
                new = self._updated(old.taken_back(None), request)
            if not request.notify and (
                old.phone not in (None, new.phone) or new.email != old.email
            ):
                detail = "`notify` can be false only for a first phone number. Leave it out."
                raise RefusedError(Refusal.INVALID_REQUEST, detail)
            return new

        cause = Cause(key_name=caller.principal.key_name, notify=request.notify)
        return self._change("update_account", account_id, request, caller, changed, cause)

    def secure(
        self, account_id: str, request: SecureAccount, caller: Caller[Backend]
    ) -> AccountView:
        """Put a thief out. The owner gets back in by recovery."""

        def changed(old: Account) -> Account:
            new = old.taken_back(None)
            return new.without_authenticator() if request.remove_authenticator else new

        cause = Cause(key_name=caller.principal.key_name, secured=True)
        return self._change("secure_account", account_id, request, caller, changed, cause)

    def remove_authenticator(
        self, account_id: str, request: Request, caller: Caller[Backend]
    ) -> None:
        change, cause = Account.without_authenticator, Cause(key_name=caller.principal.key_name)
        self._change("remove_authenticator", account_id, request, caller, change, cause)

    def delete(self, account_id: str, request: Request, caller: Caller[Backend]) -> None:
        def delete(replay: Replay) -> None:
            account = self.get(account_id)
            # A sign-up's link names no account, so it would otherwise make this one again.
            sign_ups = (
                self.link_store.closing_all("sign_up", a.id(self.root)) for a in account.addresses
            )
            also = [*sign_ups, *replay.recording(account.id)]
            self.accounts.delete(account, *also, cause=Cause(key_name=caller.principal.key_name))

        self.replays.run(
            caller, "delete_account", account_id, request, first=delete, again=lambda _: None
        )
        telemetry.record("account_deleted")

    def _change(
        self,
        operation: str,
        account_id: str,
        request: Request,
        caller: Caller,
        changed: Callable[[Account], Account],
        cause: Cause,
    ) -> AccountView:
        """A retry changes nothing, or a late one would undo what has been done since."""

        def change(replay: Replay) -> Account:
            old = self.get(account_id)
            new = changed(old)
            link_ended = (new.link_epoch("activation"), new.status) != (
                old.link_epoch("activation"),
                old.status,
            )
            invitation = self._inviting(new, caller) if link_ended else []
            secured = cause.secured or bool(old.password_hash and not new.password_hash)
            also = [*invitation, *replay.recording(old.id)]
            self.accounts.save(old, new, *also, cause=cause._replace(secured=secured))
            telemetry.record("account_updated", status=new.status)
            return new

        return AccountView.of(
            self.replays.run(caller, operation, account_id, request, first=change, again=self.get)
        )

    def _made_before(self, request: CreateAccount, account_id: str) -> Account:
        """The receipt has no trace of the password, so that is compared while it is unchanged."""
        account = self.get(account_id)
        typed = request.password if account.epoch == 0 else None
        if typed is not None and not self.passwords.matches(typed, account.password_hash):
            raise IdempotencyConflictError
        return account

    def _updated(self, old: Account, request: UpdateAccount) -> Account:
        """The backend's word settles an address, even an unchanged one."""
        account = old
        if "email" in request.model_fields_set:
            account = account.with_email(self._email(request.email))
        if "pending_email" in request.model_fields_set:
            account = account.asking_for_email(None)
        if "phone" in request.model_fields_set:
            phone = self._phone(request.phone, request.country, is_login=account.phone_login)
            account = account.with_phone(phone)
        # Whoever held the address that has gone may have used it to log in.
        if old.email not in (None, account.email) or old.phone not in (None, account.phone):
            account = account.ending(Ends.RECOVERY)
        if request.status:
            account = account.suspended() if request.status == "SUSPENDED" else account.reinstated()
        if not account.logins or (not account.email and account.never_activated):
            removed = "email" if "email" in request.model_fields_set else "phone"
            detail = f"`{removed}` cannot be removed: the account could never log in."
            raise RefusedError(Refusal.INVALID_REQUEST, detail)
        return account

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
