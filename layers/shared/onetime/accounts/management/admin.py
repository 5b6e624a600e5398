"""What the team's backend does with existing accounts, and its removal of anyone's factors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, model_validator

from onetime.accounts.account import LONGEST_ID, Account, Ends
from onetime.accounts.announcements import Cause
from onetime.accounts.management.open_sessions import OpenSessions
from onetime.accounts.shapes import AccountView, Claims, claims_text
from onetime.accounts.store import AccountStore
from onetime.accounts.work import InviteWork
from onetime.addresses.address import Address
from onetime.addresses.parsing import AddressParser, parse_email
from onetime.authenticators.subjects import SubjectAuthenticators
from onetime.core import telemetry
from onetime.core.api_keys import Scope, require_scope
from onetime.core.caller import Backend, Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import BrandedRequest, Country, Request, Subject, TypedAddress, is_none
from onetime.core.policy import LinkPolicy
from onetime.core.settings import Settings
from onetime.delivery.destinations import Destinations
from onetime.links.state import IN_AN_ACCOUNTS_SERIES
from onetime.links.store import LinkStore
from onetime.outbox.jobs import Job
from onetime.passkeys.state import without
from onetime.passkeys.subjects import SubjectPasskeys
from onetime.storage.replays import Replay, Replays
from onetime.storage.writes import Write


class UpdateAccount(BrandedRequest):
    status: Literal["ACTIVE", "SUSPENDED"] | None = None
    email: TypedAddress | None = Field(None, description="Takes effect at once. Null removes it.")
    phone: TypedAddress | None = Field(None, description="Null removes it.")
    phone_login: bool | None = Field(None, description="Whether `phone` is a login.")
    country: Country | None = None
    pending_email: None = Field(
        None, exclude_if=is_none, description="`null` withdraws the owner's change of address."
    )
    claims: Claims | None = Field(None, description="Replaces all of them. Null removes them.")
    brand: str | None = Field(None, description="For recovery and notices. Null is the default.")
    notify: bool = Field(True, description="False adds a first `phone` without telling the owner.")


class SecureAccount(Request):
    needs_a_body = False

    remove_authenticator: bool = Field(False, description="If the thief may have added it.")


class _OfEither(Request):
    subject: Subject | None = Field(None, description="The key needs the scope `codes`.")
    account_id: str | None = Field(
        None, min_length=1, max_length=LONGEST_ID, description="Needs the scope `accounts`."
    )

    @model_validator(mode="after")
    def _one_of_the_two(self) -> Self:
        if (self.subject is None) == (self.account_id is None):
            raise ValueError("Send either `subject` or `account_id`")
        return self


class RemoveAuthenticator(_OfEither):
    pass


class RemovePasskeys(_OfEither):
    id: str | None = Field(None, max_length=64, description="One passkey's. Without it, all go.")


@dataclass(frozen=True)
class AccountAdmin:
    accounts: AccountStore
    link_store: LinkStore
    open_sessions: OpenSessions
    replays: Replays
    addresses: AddressParser
    destinations: Destinations
    links: LinkPolicy
    root: RootKey
    clock: Clock

    def update(
        self, account_id: str, request: UpdateAccount, caller: Caller[Backend]
    ) -> AccountView:
        def changed(old: Account) -> Account:
            new = self._updated(old, request)
            # Putting a replaced address back means that a thief has had the password, so drop it.
            if {new.mailbox, new.mobile} & (set(old.addresses) - {old.mailbox, old.mobile}):
                new = self._updated(old.secured(), request)
            new = new.but(brand=caller.brand) if "brand" in request.model_fields_set else new
            has_had_a_number = old.phone or old.phone_changes
            if not request.notify and (
                (has_had_a_number and new.phone != old.phone) or new.email != old.email
            ):
                detail = "`notify` can be false only for a first phone number. Leave it out."
                raise RefusedError(Refusal.INVALID_REQUEST, detail).showing("not_a_first_number")
            return new

        cause = Cause(key_name=caller.principal.key_name, notify=request.notify)
        return self._change("update_account", account_id, request, caller, changed, cause)

    def secure(
        self, account_id: str, request: SecureAccount, caller: Caller[Backend]
    ) -> AccountView:
        """Lock a thief out by dropping the password. The owner gets back in by recovery."""

        def changed(old: Account) -> Account:
            new = old.secured()
            return new.without_authenticator() if request.remove_authenticator else new

        cause = Cause(key_name=caller.principal.key_name, secured=True)
        return self._change("secure_account", account_id, request, caller, changed, cause)

    def remove_authenticator(
        self, account_id: str, request: Request, caller: Caller[Backend]
    ) -> None:
        change, cause = Account.without_authenticator, Cause(key_name=caller.principal.key_name)
        self._change("remove_authenticator", account_id, request, caller, change, cause)

    def remove_passkeys(
        self, account_id: str, request: RemovePasskeys, caller: Caller[Backend]
    ) -> None:
        def changed(old: Account) -> Account:
            left = without(old.passkeys, request.id)
            # The lost device that had the passkey may be logged in.
            return old if left == old.passkeys else old.ending(Ends.SESSIONS).but(passkeys=left)

        cause = Cause(key_name=caller.principal.key_name)
        self._change("remove_passkeys", account_id, request, caller, changed, cause)

    def end_sessions(self, account_id: str, request: Request, caller: Caller[Backend]) -> None:
        def changed(old: Account) -> Account:
            # A pending account has no sessions, and a new epoch would end its invitation.
            return old if old.never_activated else old.ending(Ends.SESSIONS)

        cause = Cause(key_name=caller.principal.key_name, logged_out=True)
        self._change("end_sessions", account_id, request, caller, changed, cause)

    def delete(self, account_id: str, request: Request, caller: Caller[Backend]) -> None:
        def delete(replay: Replay) -> None:
            account = self.accounts.existing(account_id)
            cause = Cause(key_name=caller.principal.key_name)
            self.delete_now(account, replay.recording(account.id), cause)

        self.replays.run(
            caller, "delete_account", account_id, request, first=delete, again=self.finish_deleting
        )

    def delete_now(self, account: Account, also: Sequence[Write], cause: Cause) -> None:
        # A sign-up link names no account, so one left open could make the account again.
        sign_ups = (
            self.link_store.closing_all("sign_up", a.id(self.root)) for a in account.addresses
        )
        # A later account may take the id, and this one's links must not displace that one's.
        own = (self.link_store.closing_all(kind, account.id) for kind in IN_AN_ACCOUNTS_SERIES)
        self.accounts.delete(account, *sign_ups, *own, *also, cause=cause)
        self.open_sessions.forget(account.id)
        telemetry.record("account_deleted")

    def finish_deleting(self, account_id: str) -> None:
        """For a retry: the first try may have broken off once the account had gone."""
        if self.accounts.get(account_id) is None:
            self.open_sessions.forget(account_id)

    def _change(
        self,
        operation: str,
        account_id: str,
        request: Request,
        caller: Caller,
        changed: Callable[[Account], Account],
        cause: Cause,
    ) -> AccountView:
        """Apply a change once. A late retry must not undo what has been done since."""

        def change(replay: Replay) -> Account:
            old = self.accounts.existing(account_id)
            new = changed(old)
            link_ended = (new.link_epoch("activation"), new.status) != (
                old.link_epoch("activation"),
                old.status,
            )
            is_pending = new.status == "PENDING_EMAIL_VERIFICATION"
            invitation = self.inviting(new, caller) if link_ended and is_pending else []
            secured = cause.secured or bool(old.password_hash and not new.password_hash)
            also = [*invitation, *replay.recording(old.id)]
            self.accounts.save(old, new, *also, cause=cause._replace(secured=secured))
            telemetry.record("account_updated", status=new.status)
            return new

        again = self.accounts.existing
        return AccountView.of(
            self.replays.run(caller, operation, account_id, request, first=change, again=again)
        )

    def _updated(self, old: Account, request: UpdateAccount) -> Account:
        """Apply the request. An address that the backend names settles, even if it is unchanged."""
        account = old
        if "email" in request.model_fields_set:
            email = None if request.email is None else parse_email(request.email).value
            account = account.with_email(email)
        if "pending_email" in request.model_fields_set:
            account = account.asking_for_email(None)
        if "claims" in request.model_fields_set:
            account = account.but(claims=claims_text(request.claims))
        account = self._with_phone_settings(account, request)
        # Whoever held the removed address may have used it to log in.
        if old.logins - account.logins or old.phone not in (None, account.phone):
            account = account.ending(Ends.RECOVERY)
        if request.status:
            account = account.suspended() if request.status == "SUSPENDED" else account.reinstated()
        if not account.logins or (not account.email and account.never_activated):
            removed = min(request.model_fields_set & {"email", "phone", "phone_login"})
            detail = f"`{removed}` cannot be removed: the account could never log in."
            raise RefusedError(Refusal.INVALID_REQUEST, detail)
        return account

    def _with_phone_settings(self, account: Account, request: UpdateAccount) -> Account:
        is_login = account.phone_login if request.phone_login is None else request.phone_login
        if "phone" in request.model_fields_set:
            account = account.with_phone(
                self.phone(request.phone, request.country, is_login=is_login)
            )
        elif account.phone_login and not is_login:
            self.phone(account.phone, None, is_login=False)  # Refuses a landline.
        if request.phone_login and not account.phone:
            raise RefusedError(Refusal.INVALID_REQUEST, "`phone_login` needs `phone`.")
        return account.but(phone_login=is_login and account.phone is not None)

    def inviting(self, account: Account, caller: Caller) -> list[Write]:
        """Make the job that mails a link to the address that the account waits for."""
        to = Address.email(account.pending_email or account.email or "")
        controls, _ = self.destinations.read()
        self.destinations.require_allowed(Channel.EMAIL, to, controls)
        work, now = InviteWork(account_id=account.id), self.clock.now()
        job = Job.asked_by(caller, work, now=now, life=self.links.life)
        return [job.but(locales=account.locales).recording()]

    def phone(self, typed: str | None, country: str | None, *, is_login: bool) -> Address | None:
        """Parse a number. One for recovery must take SMS; a login's codes can come by a call."""
        channel = Channel.VOICE if is_login else Channel.SMS
        return None if typed is None else self.addresses.for_channel(channel, typed, country)


@dataclass(frozen=True)
class FactorRemover:
    apps: SubjectAuthenticators
    passkeys: SubjectPasskeys
    admin: AccountAdmin
    stack: Settings

    def remove_authenticator(self, request: RemoveAuthenticator, caller: Caller[Backend]) -> None:
        if account_id := self._account_in(request, caller):
            self.admin.remove_authenticator(account_id, request, caller)
            telemetry.record("authenticator_removed")
        else:
            self.apps.remove(request.subject or "", caller)

    def remove_passkeys(self, request: RemovePasskeys, caller: Caller[Backend]) -> None:
        if account_id := self._account_in(request, caller):
            self.admin.remove_passkeys(account_id, request, caller)
        else:
            self.passkeys.remove(request.subject or "", request.id, caller)
        telemetry.record("passkey_removed")

    def _account_in(self, request: _OfEither, caller: Caller[Backend]) -> str | None:
        """Return the account's id, or None for a subject, if the key may act on that kind."""
        require_scope(caller.principal, Scope.ACCOUNTS if request.account_id else Scope.CODES)
        if request.account_id:
            self.stack.require_feature("Accounts")
        return request.account_id
