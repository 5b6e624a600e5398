"""What confirming does, for each kind of link."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from onetime.accounts.account import Account
from onetime.accounts.announcements import OWNER, RECOVERY
from onetime.accounts.credentials.devices import Devices
from onetime.accounts.login.sessions import Sessions
from onetime.addresses.address import Address
from onetime.core.caller import Caller
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.policy import AccountPolicy
from onetime.core.settings import Settings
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
    """The link's account, freshly read."""
    caller: Caller
    now: int
    hash_password: Callable[[frozenset[str]], str | None]
    """Hashes the request's password, if it has one, for an account with these logins."""
    is_password: Callable[[str | None], bool]
    """Says whether the request's password is the one behind this hash."""


class AccountChange(NamedTuple):
    old: Account
    new: Account
    actor: str = OWNER


@dataclass(frozen=True)
class LinkActions:
    sessions: Sessions
    devices: Devices
    policy: AccountPolicy
    stack: Settings
    root: RootKey

    def apply(self, click: Click) -> AccountChange | DomainEvent:
        """Return what to store along with using the link up, or raise LinkInvalidError."""
        link = click.link
        match link.kind:
            case "team":
                about = link.model_dump(include={"subject", "purpose"})
                return DomainEvent.of("link.confirmed", at=click.now, link_id=link.id, **about)
            case "sign_up":
                return self._make_account(click)
            case "activation":
                return self._activate(click)
            case "reset" | "provisional_reset" | "take_back":
                return self._reset_password(click)
            case "change_email":
                return self._move_to_new_email(click)

    def _make_account(self, click: Click) -> AccountChange:
        if not self.stack.public_sign_up:
            raise LinkInvalidError("sign_up_closed")
        if click.series.address is None:  # An erasure has already removed the address.
            raise LinkInvalidError("erased")
        account = Account(
            now=click.now,
            status="PENDING_EMAIL_VERIFICATION",
            email=click.series.address,
            locales=list(click.caller.locales),
            brand=click.link.brand,
            created_at=click.now,
        )
        return self._let_in(account, account.taken_back(self._chosen_hash(account, click)), click)

    def _activate(self, click: Click) -> AccountChange:
        account = _unchanged_account(click, "PENDING_EMAIL_VERIFICATION")
        _require_went_to(click.link, account.email, self.root)
        in_doubt = account.password_in_doubt
        chosen = self._chosen_hash(account, click, needed=in_doubt or not account.password_hash)
        new = account
        # Whoever knows the account's password made it, so its number and app are theirs too.
        has_more_to_keep = account.phone or account.authenticator.app
        if in_doubt and not (has_more_to_keep and click.is_password(account.password_hash)):
            new = account.without_what_was_planted()
        return self._let_in(account, new.taken_back(chosen) if chosen else new, click)

    def _reset_password(self, click: Click) -> AccountChange:
        """Set the password. Only a link to the settled inbox also undoes provisional changes."""
        account = _unchanged_account(click, "ACTIVE")
        is_settled = click.link.kind != "provisional_reset"
        inbox = account.settled_mailbox if is_settled else account.mailbox
        _require_went_to(click.link, inbox.value if inbox else None, self.root)
        chosen = self._chosen_hash(account, click) or ""
        new = account.taken_back(chosen) if is_settled else account.with_password(chosen)
        return self._let_in(account, new, click, RECOVERY)

    def _move_to_new_email(self, click: Click) -> AccountChange:
        account = _unchanged_account(click, "ACTIVE")
        _require_went_to(click.link, account.pending_email, self.root)
        if self.sessions.is_of_another_account(click.caller, account.id):
            raise LinkInvalidError("another_accounts_session")
        moved = account.with_email(account.pending_email, settled=account.pending_email_settles)
        return AccountChange(account, moved)

    def _chosen_hash(self, account: Account, click: Click, *, needed: bool = True) -> str | None:
        logins = account.logins | {a.value for a in account.addresses if not a.is_phone}
        chosen = click.hash_password(frozenset(logins))
        if needed and not chosen:
            detail = "This link sets a password. Repeat the request with `password`."
            least = self.policy.min_password_length
            raise RefusedError(Refusal.PASSWORD_REQUIRED, detail, min_length=least)
        return chosen

    def _let_in(
        self, old: Account, new: Account, click: Click, actor: str = OWNER
    ) -> AccountChange:
        active = new.but(status="ACTIVE")
        noted = self.devices.recovered_by(active, click.caller, click.link.asked_from)
        return AccountChange(old, noted, actor)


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
