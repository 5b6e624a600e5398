"""What confirming does, for each kind of link."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from onetime.accounts.account import Account
from onetime.accounts.devices import Devices
from onetime.accounts.sessions import Sessions
from onetime.addresses.address import Address
from onetime.core.caller import Caller
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.links.state import Link, Series
from onetime.outbox.events import DomainEvent


class LinkInvalidError(RefusedError):
    """One answer for every reason, so that a stranger learns nothing from an old link."""

    def __init__(self, reason: str) -> None:
        detail = (
            "This link is used or out of date. If it was confirmed before, nothing is left to do. "
            "Otherwise use the newest mail, or ask for another."
        )
        super().__init__(Refusal.LINK_INVALID, detail, reason=reason)


@dataclass(frozen=True)
class Click:
    """A live link, and what came with it."""

    link: Link
    series: Series
    account: Account | None
    """The one that the link names, as it is stored now."""
    caller: Caller
    now: int
    hash_password: Callable[[frozenset[str]], str | None]
    """Hashes the request's password, if it has one, for an account with these logins."""
    is_password: Callable[[str | None], bool]
    """Says whether the request's password is the one behind this hash."""


class AccountChange(NamedTuple):
    old: Account
    new: Account


class LinkAction(Protocol):
    @property
    def takes_password(self) -> bool:
        """The link takes a password, and its answer has a device token."""

    def apply(self, click: Click) -> AccountChange | DomainEvent:
        """Return what to store along with using the link up, or raise LinkInvalidError."""


@component
class PasswordStep:
    """The last step of every link that lets an owner in."""

    devices: Devices
    min_password_length: int

    def let_in(self, old: Account, click: Click, *, needs_password: bool) -> AccountChange:
        chosen = click.hash_password(frozenset(old.logins))
        if needs_password and not chosen:
            detail = "This link sets a password. Repeat the request with `password`."
            raise RefusedError(
                Refusal.PASSWORD_REQUIRED, detail, min_length=self.min_password_length
            )
        new = old.with_password(chosen) if chosen else old
        return AccountChange(old, self.devices.recovered_by(new.but(status="ACTIVE"), click.caller))


class RecordTeamEvent:
    takes_password = False

    def apply(self, click: Click) -> DomainEvent:
        link = click.link
        return DomainEvent.of(
            "link.confirmed",
            at=click.now,
            link_id=link.id,
            subject=link.subject,
            purpose=link.purpose,
        )


@component
class MakeAccount:
    last_step: PasswordStep
    sign_up_open: bool
    takes_password = True

    def apply(self, click: Click) -> AccountChange:
        if not self.sign_up_open:
            raise LinkInvalidError("sign_up_closed")
        if click.series.address is None:  # An erasure has got as far as an earlier link.
            raise LinkInvalidError("erased")
        account = Account(
            status="PENDING_EMAIL_VERIFICATION",
            email=click.series.address,
            locales=list(click.caller.locales),
            created_at=click.now,
        )
        return self.last_step.let_in(account, click, needs_password=True)


@component
class ActivateAccount:
    last_step: PasswordStep
    root: RootKey
    takes_password = True

    def apply(self, click: Click) -> AccountChange:
        account = _unchanged_account(click, "PENDING_EMAIL_VERIFICATION")
        _require_went_to(click.link, account.email, self.root)
        in_doubt = account.password_in_doubt
        old, new = self.last_step.let_in(
            account, click, needs_password=in_doubt or not account.password_hash
        )
        # Whoever chose the earlier password and number never showed that the address was theirs.
        if in_doubt and old.phone and not click.is_password(old.password_hash):
            new = new.with_phone(None)
        return AccountChange(old, new)


@component
class ResetPassword:
    last_step: PasswordStep
    root: RootKey
    takes_password = True

    def apply(self, click: Click) -> AccountChange:
        account = _unchanged_account(click, "ACTIVE")
        _require_went_to(click.link, account.email, self.root)
        return self.last_step.let_in(account, click, needs_password=True)


@component
class MoveToNewEmail:
    sessions: Sessions
    root: RootKey
    takes_password = False

    def apply(self, click: Click) -> AccountChange:
        account = _unchanged_account(click, "ACTIVE")
        _require_went_to(click.link, account.pending_email, self.root)
        if self.sessions.is_of_another_account(click.caller, account.id):
            raise LinkInvalidError("another_accounts_session")
        return AccountChange(
            account, account.with_email(account.pending_email, by_session_at=click.now)
        )


def went_to(link: Link, email: str | None, root: RootKey) -> bool:
    return email is not None and Address.email(email).id(root) == link.recipient_id


def _require_went_to(link: Link, email: str | None, root: RootKey) -> None:
    if not went_to(link, email, root):
        raise LinkInvalidError("address_changed")


def _unchanged_account(click: Click, status: str) -> Account:
    account, link = click.account, click.link
    if not account or account.status != status or account.link_epoch(link.kind) != link.epoch:
        raise LinkInvalidError("account_changed")
    return account
