"""An account, and the changes that one can go through."""

import secrets
from typing import Any, Literal, Self

from pydantic import Field

from onetime.accounts.temporary_password import TemporaryPassword
from onetime.addresses.address import Address
from onetime.authenticators.state import Authenticator
from onetime.codes.state import Misses, tallied
from onetime.core.models import Model
from onetime.core.policy import LengtheningPolicy
from onetime.links.state import Kind
from onetime.storage.documents import Document

Status = Literal["PENDING_EMAIL_VERIFICATION", "ACTIVE", "SUSPENDED"]


class Recovered(Model):
    """Where the owner was when they last proved an address to get in."""

    source: str
    """Its digest."""
    until: int


class Account(Document):
    id: str = Field(default_factory=lambda: secrets.token_hex(16))
    status: Status
    suspended_while_pending: bool = False
    reinstated_key: str | None = None
    """Digest of the Idempotency-Key that made it pending again, so a retry does not activate it."""
    username: str | None = None
    email: str | None = None
    pending_email: str | None = None
    phone: str | None = None
    phone_country: str = ""
    phone_login: bool = False
    """It was made with its phone number as a login."""
    email_set_at: int | None = None
    phone_set_at: int | None = None
    """When a session put that address on. None if sign-up or the backend did."""
    addresses_unvouched: bool = False
    """A session gave it its first address, so there was nobody to tell."""
    locales: list[str] = []
    password_hash: str | None = None
    password_in_doubt: bool = False
    """While it was pending, someone signed up or asked for a reset, and so may not know it."""
    temporary: TemporaryPassword | None = None
    authenticator: Authenticator = Field(default_factory=Authenticator)
    tally: list[Misses] = []
    """Wrong guesses at earlier temporary passwords."""
    epoch: int = 0
    """Sessions and links hold the epoch that they were made in, and end with it."""
    spared_session: str | None = None
    """The session that began this epoch by adding an authenticator, and so goes on."""
    email_changes: int = 0
    email_requests: int = 0
    """How often the owner has changed `pending_email`."""
    phone_changes: int = 0
    created_at: int
    verified_at: int | None = None
    """When the owner last proved an address."""
    recovered: Recovered | None = None

    @property
    def active(self) -> bool:
        return self.status == "ACTIVE"

    @property
    def never_activated(self) -> bool:
        return self.status == "PENDING_EMAIL_VERIFICATION" or self.suspended_while_pending

    def link_epoch(self, kind: Kind) -> int:
        """A link also ends when the address changes, even if that is later changed back.

        A link for a new address ends with the request for another. If it ended only when the next
        link was mailed, its fate would show whether that other address is taken.
        """
        requests = self.email_requests if kind == "change_email" else 0
        return self.epoch + self.email_changes + requests

    @property
    def recovery_epoch(self) -> int:
        """What a temporary password has opened also ends when the phone changes."""
        return self.epoch + self.phone_changes

    @property
    def logins(self) -> set[str]:
        return set(self.logins_by_field.values())

    @property
    def logins_by_field(self) -> dict[str, str]:
        phone = login_of(self.mobile) if self.mobile and self.phone_login else None
        named = {"username": self.username, "email": self.email, "phone": phone}
        return {field: login for field, login in named.items() if login}

    @property
    def mailbox(self) -> Address | None:
        return Address.email(self.email) if self.email else None

    @property
    def mobile(self) -> Address | None:
        return Address.phone(self.phone, self.phone_country) if self.phone else None

    def recent_misses(self, policy: LengtheningPolicy, now: int) -> list[Misses]:
        return tallied(self.tally, [self.temporary.misses] if self.temporary else [], policy, now)

    def languages(self, asked_for: list[str]) -> list[str]:
        """Rank the languages for a message that anyone can ask for. The owner's own come first."""
        return [*self.locales, *asked_for]

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def with_password(self, password_hash: str) -> Self:
        return self._in_a_new_epoch().but(password_hash=password_hash, password_in_doubt=False)

    def with_authenticator(self, confirmed: Authenticator, session_id: str | None) -> Self:
        return self._in_a_new_epoch().but(authenticator=confirmed, spared_session=session_id)

    def suspended(self) -> Self:
        return self._in_a_new_epoch().but(
            status="SUSPENDED", suspended_while_pending=self.never_activated
        )

    def asking_for_email(self, email: str | None) -> Self:
        pending = None if email == self.email else email
        if pending == self.pending_email:
            return self
        return self.but(pending_email=pending, email_requests=self.email_requests + 1)

    def with_email(self, email: str | None, *, by_session_at: int | None = None) -> Self:
        if email == self.email:
            return self
        return self._given_an_address(by_session_at).but(
            email=email,
            email_set_at=by_session_at,
            pending_email=None,
            email_changes=self.email_changes + 1,
        )

    def with_phone(self, phone: Address | None, *, by_session_at: int | None = None) -> Self:
        if phone == self.mobile:
            return self
        # A temporary password has gone to the old number.
        number, country = (phone.value, phone.country) if phone else (None, "")
        changed = self._given_an_address(by_session_at)._without_temporary_password()
        return changed.but(
            phone=number,
            phone_country=country,
            phone_login=self.phone_login and phone is not None,
            phone_set_at=by_session_at,
            phone_changes=self.phone_changes + 1,
        )

    def _given_an_address(self, by_session_at: int | None) -> Self:
        is_first = by_session_at is not None and not (self.email or self.phone)
        return self.but(addresses_unvouched=self.addresses_unvouched or is_first)

    def _in_a_new_epoch(self) -> Self:
        """End whatever someone who had the old password could have begun."""
        return self._without_temporary_password().but(
            epoch=self.epoch + 1,
            spared_session=None,
            pending_email=None,
            recovered=None,
            authenticator=self.authenticator.but(offered=None, latest=None),
        )

    def _without_temporary_password(self) -> Self:
        misses = [self.temporary.misses] if self.temporary and self.temporary.failures else []
        return self.but(temporary=None, tally=[*self.tally, *misses])


def login_of(address: Address) -> str:
    """No username has a colon, so one that is spelt like a number cannot stand in for it."""
    return f"tel:{address.value}" if address.is_phone else address.value


class AccountView(Model):
    account_id: str
    status: Status
    username: str | None
    email: str | None
    pending_email: str | None
    phone: str | None
    phone_login: bool
    has_password: bool
    has_authenticator: bool

    @classmethod
    def of(cls, account: Account) -> Self:
        return cls(
            account_id=account.id,
            has_password=account.password_hash is not None,
            has_authenticator=account.authenticator.app is not None,
            **account.model_dump(include=set(cls.model_fields)),
        )
