"""An account, and the changes that one can go through."""

import secrets
from typing import Any, Literal, Self

from pydantic import Field

from onetime.codes.lengthening import NO_MISSES, Misses, tallied
from onetime.core.documents import Document
from onetime.core.models import Model
from onetime.core.policy import LengtheningPolicy
from onetime.delivery.messages import Recipient

Status = Literal["PENDING_EMAIL_VERIFICATION", "ACTIVE", "SUSPENDED"]


class TemporaryPassword(Model):
    answer: str
    """Its digest."""
    issued_at: int
    expires_at: int
    failures: list[str] = []
    """One marker for each failed login since it was issued."""
    failed_at: int = 0

    def is_alive(self, most_failures: int, now: int) -> bool:
        return len(self.failures) < most_failures and self.expires_at > now

    @property
    def misses(self) -> Misses:
        return Misses(last_at=self.failed_at, count=len(self.failures))


class Account(Document):
    id: str = Field(default_factory=lambda: secrets.token_hex(16))
    status: Status
    username: str | None = None
    email: str | None = None
    pending_email: str | None = None
    phone: str | None = None
    phone_country: str = ""
    locales: list[str] = []
    password_hash: str | None = None
    temporary: TemporaryPassword | None = None
    tally: list[Misses] = []
    """Wrong guesses at earlier temporary passwords."""
    epoch: int = 0
    """Sessions and links hold the epoch that they were made in, and end with it."""
    email_changes: int = 0
    phone_changes: int = 0
    created_at: int
    verified_at: int | None = None
    """When the owner last proved an address."""

    @property
    def active(self) -> bool:
        return self.status == "ACTIVE"

    @property
    def link_epoch(self) -> int:
        """A link also ends when the address changes, even if that is later changed back."""
        return self.epoch + self.email_changes

    @property
    def recovery_epoch(self) -> int:
        """Likewise what a temporary password has opened, when the phone changes."""
        return self.epoch + self.phone_changes

    @property
    def logins(self) -> set[str]:
        return {login for login in (self.username, self.email) if login}

    @property
    def mailbox(self) -> Recipient | None:
        return Recipient("email", self.email) if self.email else None

    @property
    def mobile(self) -> Recipient | None:
        return Recipient("sms", self.phone, self.phone_country) if self.phone else None

    def recent_misses(self, policy: LengtheningPolicy, now: int) -> list[Misses]:
        return tallied(
            self.tally, self.temporary.misses if self.temporary else NO_MISSES, policy, now
        )

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def with_password(self, password_hash: str) -> Self:
        return self._in_a_new_epoch().but(password_hash=password_hash)

    def suspended(self) -> Self:
        return self._in_a_new_epoch().but(status="SUSPENDED")

    def with_email(self, email: str | None) -> Self:
        if email == self.email:
            return self
        return self.but(email=email, pending_email=None, email_changes=self.email_changes + 1)

    def with_phone(self, phone: Recipient | None) -> Self:
        if phone == self.mobile:
            return self
        # A temporary password has gone to the old number.
        number, country = (phone.address, phone.country) if phone else (None, "")
        return self._without_temporary_password().but(
            phone=number, phone_country=country, phone_changes=self.phone_changes + 1
        )

    def _in_a_new_epoch(self) -> Self:
        """End whatever someone who had the old password could have begun."""
        return self._without_temporary_password().but(epoch=self.epoch + 1, pending_email=None)

    def _without_temporary_password(self) -> Self:
        misses = [self.temporary.misses] if self.temporary and self.temporary.failures else []
        return self.but(temporary=None, tally=[*self.tally, *misses])


class AccountView(Model):
    account_id: str
    status: Status
    username: str | None
    email: str | None
    pending_email: str | None
    phone: str | None

    @classmethod
    def of(cls, account: Account) -> Self:
        return cls(account_id=account.id, **account.model_dump(include=set(cls.model_fields)))
