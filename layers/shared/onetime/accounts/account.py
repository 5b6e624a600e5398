"""An account, and the changes that it can go through.

Whoever has the password may be a thief. So an address that a session adds or replaces with only the
password is provisional for a week, and the account remembers its settled addresses meanwhile.
Recovery through a settled address puts them back.
"""

import math
import secrets
from enum import IntEnum, auto
from typing import Literal, Self

from pydantic import Field, model_validator

from onetime.accounts.temporary_password import TemporaryPassword
from onetime.addresses.address import Address
from onetime.authenticators.state import Authenticator
from onetime.codes.state import Misses, tallied
from onetime.core.clock import DAY
from onetime.core.models import DEFAULT_BRAND, Model, StoredBrand
from onetime.core.policy import LengtheningPolicy
from onetime.links.state import Kind
from onetime.passkeys.state import Held
from onetime.storage.table import Document
from onetime.storage.writes import Item

PROVISIONAL_FOR = 7 * DAY
LONGEST_ID = 128
_PASSKEYS_IN_DOUBT_FOR = 30 * DAY

Status = Literal["PENDING_EMAIL_VERIFICATION", "ACTIVE", "SUSPENDED"]


class Ends(IntEnum):
    """Which ways into the account a change ends. Each level includes those before it."""

    SESSIONS = auto()
    """Sessions, device tokens, login codes, and recovery through a provisional address."""
    RECOVERY = auto()
    """Reset links and temporary passwords that went to a settled address."""
    EVERYTHING = auto()
    """Also the links in the notices of a provisional change."""


class Recovered(Model):
    """Digests of the sources from which the owner last recovered, and asked to recover."""

    source: str | None = None
    asked_from: str | None = None
    until: int


class Replaced(Model):
    """The settled address, if there was one, that a provisional address has replaced."""

    until: int
    address: str | None = None
    country: str = ""
    used_at: int | None = None
    proved_at: int | None = None
    contested_at: int = 0


class PasswordChange(Model):
    """The change that began this epoch, kept so that its retry gets the same session."""

    request: str
    """Digest of the request's Idempotency-Key and session token."""
    seed: str = Field(repr=False)
    at: int


class Account(Document):
    now: int = Field(0, exclude=True)
    """When the account was read, which decides whether an address is still provisional."""
    id: str = Field(default_factory=lambda: secrets.token_hex(16))
    status: Status
    suspended_while_pending: bool = False
    suspended_at: int | None = None
    """No address settles during a suspension, because the owner cannot recover meanwhile."""
    username: str | None = None
    email: str | None = None
    pending_email: str | None = None
    phone: str | None = None
    phone_country: str = ""
    phone_login: bool = False
    """The phone number is a login, and not only for recovery."""
    pending_email_settles: bool = False
    """Whoever asked for `pending_email` proved more than the password, so it settles at once."""
    pending_email_until: int | None = None
    """When the link that the owner asked for expires. None if the backend set `pending_email`."""
    replaced_email: Replaced | None = None
    replaced_phone: Replaced | None = None
    phone_used_at: int | None = None
    """When the number was last set, proved or used for a recovery. Stored format 6 lacks it."""
    phone_proved_at: int | None = None
    """When the owner last proved the number. The backend setting it is no proof."""
    phone_contested_at: int = 0
    """When another account last proved the same number."""
    locales: list[str] = []
    brand: StoredBrand = DEFAULT_BRAND
    """For recovery and notices. Only the backend changes it, since a session may be a thief's."""
    password_hash: str | None = None
    password_in_doubt: bool = False
    """The owner may not know the password: a sign-up or reset came while it was pending."""
    temporary: TemporaryPassword | None = None
    """The temporary password that went to the settled number."""
    provisional_temporary: TemporaryPassword | None = None
    """Kept apart, so that a password sent to a thief's number cannot displace the owner's."""
    authenticator: Authenticator = Field(default_factory=Authenticator)
    passkeys: Held = Field(default_factory=dict)
    claims: str | None = None
    """What the backend has set for the session tokens, as JSON."""
    tally: list[Misses] = []
    """Wrong guesses at earlier temporary passwords."""
    epoch: int = 0
    """Sessions, links and tokens each hold one of these epochs, and end when it goes up."""
    reset_epoch: int = 0
    recovery_epoch: int = 0
    take_back_epoch: int = 0
    first_epoch: int = 0
    recovery_ended_at: int = 0
    """When a change of password last ended recovery."""
    password_change: PasswordChange | None = None
    spared_session: str | None = None
    """The session that began this epoch by ending the others, and stays logged in."""
    email_changes: int = 0
    email_requests: int = 0
    """How often the owner has changed `pending_email`."""
    phone_changes: int = 0
    created_at: int
    verified_at: int | None = None
    """When the owner last proved an address."""
    recovered: Recovered | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_format_6(cls, item: Item) -> Item:
        """Fill in what stored format 6 lacks: two epochs, and when new addresses settle."""
        if "reset_epoch" in item or "version" not in item:
            return item
        derived: Item = {
            "reset_epoch": item.get("epoch", 0) + item.get("email_changes", 0),
            "recovery_epoch": item.get("epoch", 0) + item.get("phone_changes", 0),
        }
        for field in ("email", "phone"):
            if set_at := item.get(f"{field}_set_at"):
                derived[f"replaced_{field}"] = Replaced(until=set_at + PROVISIONAL_FOR)
        return derived | item

    def as_of(self, now: int) -> Self:
        """Bring a stored account up to `now`. A newly settled number takes over recovery."""
        account, replaced = self.but(now=now), self.replaced_phone
        has_something_to_swap = replaced and (replaced.address or self.provisional_temporary)
        if has_something_to_swap and not account._in_force(replaced):
            return account._with_its_number_settled().but(replaced_phone=replaced)
        return account

    def to_store(self) -> Self:
        """Forget the replaced addresses that can no longer be put back."""
        return self.but(
            replaced_email=self._in_force(self.replaced_email),
            replaced_phone=self._in_force(self.replaced_phone),
        )

    @property
    def active(self) -> bool:
        return self.status == "ACTIVE"

    @property
    def never_activated(self) -> bool:
        return self.status == "PENDING_EMAIL_VERIFICATION" or self.suspended_while_pending

    def link_epoch(self, kind: Kind) -> int:
        """Return the epoch that a link must hold. Changing the address, even back, raises it.

        A `change_email` link ends as soon as another address is asked for. If it ended only when
        the next link was mailed, it would show whether that other address is taken.
        """
        if kind in ("reset", "take_back"):
            return self.reset_epoch if kind == "reset" else self.take_back_epoch
        requests = self.email_requests if kind == "change_email" else 0
        return self.epoch + self.email_changes + requests

    @property
    def logins(self) -> set[str]:
        return set(self.logins_by_field.values())

    @property
    def replaced_logins(self) -> dict[str, int]:
        """The settled logins that a recovery would put back, and until when."""
        kept = [(self.settled_mailbox, self.replaced_email)]
        kept += [(self.settled_mobile, self.replaced_phone)] if self.phone_login else []
        return {
            login_of(address): replaced.until
            for address, replaced in kept
            if address and replaced and login_of(address) not in self.logins
        }

    @property
    def logins_by_field(self) -> dict[str, str]:
        phone = login_of(self.mobile) if self.mobile and self.phone_login else None
        named = {"username": self.username, "email": self.email, "phone": phone}
        return {field: login for field, login in named.items() if login}

    @property
    def awaited_email(self) -> str | None:
        """The pending address, until its link expires. A mail that had to wait may work longer."""
        return self.pending_email if self.now < (self.pending_email_until or math.inf) else None

    @property
    def mailbox(self) -> Address | None:
        return Address.email(self.email) if self.email else None

    @property
    def mobile(self) -> Address | None:
        return Address.phone(self.phone, self.phone_country) if self.phone else None

    @property
    def settled_mailbox(self) -> Address | None:
        replaced = self._in_force(self.replaced_email)
        email = replaced.address if replaced else self.email
        return Address.email(email) if email else None

    @property
    def settled_mobile(self) -> Address | None:
        replaced = self._in_force(self.replaced_phone)
        if replaced is None:
            return self.mobile
        return Address.phone(replaced.address, replaced.country) if replaced.address else None

    @property
    def addresses(self) -> list[Address]:
        """The settled addresses, and then any that are provisional."""
        every = (self.settled_mailbox, self.settled_mobile, self.mailbox, self.mobile)
        return list(dict.fromkeys(filter(None, every)))

    @property
    def proved_numbers(self) -> dict[Address, int]:
        """The numbers that the owner has proved, and when each was last proved."""
        replaced = self._in_force(self.replaced_phone)
        proofs = {self.settled_mobile: replaced.proved_at} if replaced else {}
        proofs[self.mobile] = self.phone_proved_at
        return {number: at for number, at in proofs.items() if number and at}

    @property
    def proved_addresses(self) -> list[Address]:
        """An active account's inboxes are all confirmed or vouched for. Its numbers may not be."""
        return [a for a in self.addresses if not a.is_phone or a in self.proved_numbers]

    def settles_at(self, address: Address | None) -> int | None:
        """Say when a provisional address of this account settles. None for any other address."""
        for own, kept in ((self.mailbox, self.replaced_email), (self.mobile, self.replaced_phone)):
            if own and own == address and (replaced := self._in_force(kept)):
                return replaced.until
        return None

    def is_settled(self, address: Address) -> bool:
        return address in self.addresses and not self.settles_at(address)

    def temporary_for(self, number: Address) -> TemporaryPassword | None:
        return self.temporary if self.is_settled(number) else self.provisional_temporary

    def recent_misses(self, policy: LengtheningPolicy, now: int) -> list[Misses]:
        return tallied(self.tally, [self.temporary.misses] if self.temporary else [], policy, now)

    def languages(self, asked_for: list[str]) -> list[str]:
        """Rank the languages for a message that anyone can ask for. The owner's own come first."""
        return [*self.locales, *asked_for]

    def under_id(self, chosen: str) -> Self:
        """Give a new account the caller's id.

        A deleted account may have had that id. The epochs start at random, so that none of its
        tokens and links fits this one.
        """
        epochs = ("epoch", "reset_epoch", "recovery_epoch", "take_back_epoch", "first_epoch")
        return self.but(id=chosen, **dict.fromkeys(epochs, secrets.randbits(52)))

    @property
    def label(self) -> str:
        """What an authenticator app or a passkey calls the account."""
        return self.email or self.username or self.phone or ""

    def ending(self, what: Ends) -> Self:
        """End the ways in that someone else may hold, by raising the epochs that `what` names."""
        account = self.but(
            epoch=self.epoch + 1,
            spared_session=None,
            pending_email=None,
            provisional_temporary=None,
            recovered=None,
            password_change=None,
            authenticator=self.authenticator.but(offered=None, latest=None),
        )
        if what >= Ends.RECOVERY:
            account = account._ending_reset_links()._ending_temporary_passwords()
        return account.but(take_back_epoch=self.take_back_epoch + (what is Ends.EVERYTHING))

    def with_password(self, password_hash: str) -> Self:
        """Set a password. Open recoveries end at most daily, or a thief could block them all."""
        if self.now < self.recovery_ended_at + DAY:
            account = self.ending(Ends.SESSIONS)
        else:
            account = self.ending(Ends.RECOVERY).but(recovery_ended_at=self.now)
        return account.but(password_hash=password_hash, password_in_doubt=False)

    def taken_back(self, password_hash: str | None) -> Self:
        """Put the settled addresses back, and end all that the earlier password could reach."""
        email = self.settled_mailbox
        account = self.with_email(email.value if email else None)
        if replaced := self._in_force(self.replaced_phone):
            account = account.with_phone(self.settled_mobile)
            account = account.but(
                phone_used_at=replaced.used_at,
                phone_proved_at=replaced.proved_at,
                phone_contested_at=replaced.contested_at,
            )
        if not account.logins:  # Stored format 6 did not keep the replaced address.
            account = self
        return account.ending(Ends.EVERYTHING).but(
            password_hash=password_hash, password_in_doubt=False
        )

    def secured(self) -> Self:
        """Take the account back for the backend, and drop the passkeys that may be a thief's."""
        since = (self.suspended_at or self.now) - _PASSKEYS_IN_DOUBT_FOR
        older = {passkey: at for passkey, at in self.passkeys.items() if at < since}
        account = self.without_what_was_planted() if self.never_activated else self
        return account.taken_back(None).but(passkeys=older)

    def with_authenticator(self, confirmed: Authenticator, session_id: str | None) -> Self:
        return self.ending(Ends.RECOVERY).but(authenticator=confirmed, spared_session=session_id)

    def without_authenticator(self) -> Self:
        """Remove the app for the backend. End sessions too: a lost phone may be logged in."""
        account = self.ending(Ends.RECOVERY) if self.authenticator.app else self
        return account.but(authenticator=Authenticator())

    def without_what_was_planted(self) -> Self:
        """Drop the number, password and app: a stranger may have made this pending account."""
        return self.with_phone(None).but(password_hash=None, authenticator=Authenticator())

    def suspended(self) -> Self:
        return self.ending(Ends.EVERYTHING).but(
            status="SUSPENDED",
            suspended_while_pending=self.never_activated,
            suspended_at=self.suspended_at or self.now,
        )

    def reinstated(self) -> Self:
        """Lifting a suspension vouches for no address, so a pending account is pending again."""
        lost = self.now - (self.suspended_at or self.now)
        email, phone = (
            replaced and replaced.but(until=replaced.until + lost)
            for replaced in map(self._in_force, (self.replaced_email, self.replaced_phone))
        )
        return self.but(
            status="PENDING_EMAIL_VERIFICATION" if self.suspended_while_pending else "ACTIVE",
            suspended_while_pending=False,
            suspended_at=None,
            replaced_email=email,
            replaced_phone=phone,
        )

    def asking_for_email(
        self, email: str | None, *, settles: bool = False, until: int | None = None
    ) -> Self:
        pending = None if email == self.email else email
        if pending == self.pending_email == self.awaited_email:
            settles = settles or self.pending_email_settles
            return self.but(pending_email_settles=settles, pending_email_until=until)
        return self.but(
            pending_email=pending,
            pending_email_until=until,
            pending_email_settles=settles,
            email_requests=self.email_requests + 1,
        )

    def with_email(self, email: str | None, *, settled: bool = True) -> Self:
        """Set the address. Passing the current one with `settled` settles it at once."""
        account, earlier = self, self.settled_mailbox.value if self.settled_mailbox else None
        if email != self.email:
            account = self.but(
                email=email, pending_email=None, email_changes=self.email_changes + 1
            )
        if email == earlier:
            return account.but(replaced_email=None)
        if settled:
            return account.but(replaced_email=None)._ending_reset_links()
        return account.but(
            replaced_email=Replaced(until=self.now + PROVISIONAL_FOR, address=earlier)
        )

    def with_phone(self, phone: Address | None, *, settled: bool = True) -> Self:
        """Set the number as `with_email` sets the address. A new or settled one counts as used."""
        account, earlier = self, self.settled_mobile
        if phone != self.mobile:
            account = self.but(
                phone=phone.value if phone else None,
                phone_country=phone.country if phone else "",
                phone_login=self.phone_login and phone is not None,
                phone_changes=self.phone_changes + 1,
                phone_proved_at=None,
                phone_contested_at=0,
                provisional_temporary=None,
            )
        account = (
            account.but(phone_used_at=self.now) if settled or phone != self.mobile else account
        )
        if phone == earlier:
            return account.but(replaced_phone=None)
        if settled:
            return account._with_its_number_settled()
        before = self._in_force(self.replaced_phone) or Replaced(
            until=0,
            address=self.phone,
            country=self.phone_country,
            used_at=self.phone_used_at,
            proved_at=self.phone_proved_at,
            contested_at=self.phone_contested_at,
        )
        until = self.now + PROVISIONAL_FOR if phone != self.mobile else before.until
        return account.but(replaced_phone=before.but(until=until))

    def with_temporary(self, password: TemporaryPassword, *, settled: bool) -> Self:
        return self.but(temporary=password) if settled else self.but(provisional_temporary=password)

    def having_proved(self, *addresses: Address) -> Self:
        account = self.but(verified_at=self.now) if addresses else self
        if self.mobile in addresses:
            account = account.but(phone_used_at=self.now, phone_proved_at=self.now)
        elif self.settled_mobile in addresses and self.replaced_phone:
            used = self.replaced_phone.but(used_at=self.now, proved_at=self.now)
            account = account.but(replaced_phone=used)
        return account

    def contested(self, number: Address, proved_at: int) -> Self:
        """Note that another account has proved the number, unless this one has used it since."""
        replaced = self.replaced_phone
        if number == self.mobile:
            is_news = (self.phone_used_at or 0) < proved_at
            return self.but(phone_contested_at=proved_at) if is_news else self
        if replaced and number == self.settled_mobile and (replaced.used_at or 0) < proved_at:
            return self.but(replaced_phone=replaced.but(contested_at=proved_at))
        return self

    def _in_force(self, replaced: Replaced | None) -> Replaced | None:
        return replaced if replaced and (self.suspended_at or self.now) < replaced.until else None

    def _with_its_number_settled(self) -> Self:
        return self._ending_temporary_passwords().but(
            replaced_phone=None, temporary=self.provisional_temporary, provisional_temporary=None
        )

    def _ending_reset_links(self) -> Self:
        return self.but(reset_epoch=self.reset_epoch + 1)

    def _ending_temporary_passwords(self) -> Self:
        """End the temporary password and its tokens, and keep its misses in the tally."""
        misses = [self.temporary.misses] if self.temporary and self.temporary.failures else []
        return self.but(
            temporary=None, tally=[*self.tally, *misses], recovery_epoch=self.recovery_epoch + 1
        )


def login_of(address: Address) -> str:
    """Spell an address as a login. No username has a colon, so none can pass for a number."""
    return f"tel:{address.value}" if address.is_phone else address.value
