"""Confirm a link. Using it up, changing the account and recording the event are one write."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from onetime.accounts.account import Account
from onetime.accounts.passwords import Passwords
from onetime.accounts.sessions import Sessions
from onetime.accounts.store import AccountStore, LoginTakenError
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.documents import until_settled
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.core.models import Model, PublicRequest
from onetime.core.table import Table
from onetime.core.telemetry import Metric
from onetime.delivery.events import DomainEvent
from onetime.delivery.messages import Recipient
from onetime.links.state import Link, Series
from onetime.links.store import LinkStore


class ConfirmLink(PublicRequest):
    token: str = Field(max_length=1024, repr=False)
    password: str | None = Field(None, repr=False, description="After `PASSWORD_REQUIRED`.")


class Confirmation(Model):
    status: Literal["VERIFIED", "ALREADY_VERIFIED", "EXPIRED_REISSUE_AVAILABLE"]


class _LinkInvalidError(RefusedError):
    """One answer for every reason, so that a stranger learns nothing from an old link."""

    def __init__(self, reason: str) -> None:
        detail = "This link does not work. Use the newest mail, or ask for another."
        super().__init__(Refusal.LINK_INVALID, detail, reason=reason)


@dataclass(frozen=True)
class LinkConfirmer:
    links: LinkStore
    accounts: AccountStore
    sessions: Sessions
    passwords: Passwords
    table: Table
    sign_up_open: bool
    root: RootKey
    clock: Clock

    def confirm(self, request: ConfirmLink, caller: Caller) -> Confirmation:
        link_id = self.links.id_of(request.token)
        telemetry.bind(kind="link", channel="email")
        link = self.links.find(link_id)
        if link is None:
            raise _LinkInvalidError("unknown_token")
        telemetry.bind(link=link.id, purpose=link.purpose or link.kind, to=link.recipient_id)
        try:
            until_settled(lambda: self._consume(link, request.password, caller))
        except _LinkInvalidError:
            if advice := self._advice_for_the_owner(link, caller):
                return advice
            raise
        waited = self.clock.now() - link.issued_at
        telemetry.record(
            "challenge_confirmed", {Metric.CONFIRMED: 1, Metric.TIME_TO_CONFIRM: waited}
        )
        return Confirmation(status="VERIFIED")

    def _consume(self, link: Link, password: str | None, caller: Caller) -> None:
        now, series = self.clock.now(), self.links.series_of(link)
        if (status := series.status_of(link, now)) != "pending":
            raise _LinkInvalidError(status)
        consuming = self.links.consuming(link, series, now)
        if link.kind == "team":
            event = DomainEvent.of(
                "link.confirmed",
                at=now,
                link_id=link.id,
                subject=link.subject,
                purpose=link.purpose,
            )
            self.table.transact(*consuming, event.recording())
            return

        old = self._account_of(link, series, caller)
        new = self._confirmed(link, old, password).but(verified_at=now)
        try:
            self.accounts.save(old, new, *consuming, link_id=link.id)
        except LoginTakenError:
            raise _LinkInvalidError("login_taken") from None

    def _account_of(self, link: Link, series: Series, caller: Caller) -> Account:
        """Return the account, provided that it is still as the link expects it."""
        if link.kind == "sign_up":
            if not self.sign_up_open:
                raise _LinkInvalidError("sign_up_closed")
            return Account(
                status="PENDING_EMAIL_VERIFICATION",
                email=series.address,
                locales=list(caller.locales),
                created_at=self.clock.now(),
            )
        account = self.accounts.get(link.subject)
        expected = "PENDING_EMAIL_VERIFICATION" if link.kind == "activation" else "ACTIVE"
        if account is None or (account.status, account.link_epoch) != (expected, link.epoch):
            raise _LinkInvalidError("account_changed")
        address = account.pending_email if link.kind == "change_email" else account.email
        if not self._went_to(link, address):
            raise _LinkInvalidError("address_changed")
        return account

    def _confirmed(self, link: Link, account: Account, password: str | None) -> Account:
        if link.kind == "change_email":
            return account.with_email(account.pending_email)
        if password is not None:
            account = account.with_password(self.passwords.hash(password))
        elif link.kind == "reset" or not account.password_hash:
            detail = "This link sets a password. Repeat the request with `password`."
            raise RefusedError(
                Refusal.PASSWORD_REQUIRED, detail, min_length=self.passwords.min_length
            )
        return account.but(status="ACTIVE")

    def _advice_for_the_owner(self, link: Link, caller: Caller) -> Confirmation | None:
        if link.kind == "team" or not caller.session_token:
            return None
        try:
            account = self.sessions.authenticate(caller)
        except UnavailableError:
            raise
        except RefusedError:
            return None
        verified = link.kind != "reset" and self._went_to(link, account.email)
        if link.subject != account.id and not (link.kind == "sign_up" and verified):
            return None
        done = verified or (link.kind == "reset" and link.confirmed_at is not None)
        return Confirmation(status="ALREADY_VERIFIED" if done else "EXPIRED_REISSUE_AVAILABLE")

    def _went_to(self, link: Link, address: str | None) -> bool:
        return (
            address is not None and Recipient("email", address).id(self.root) == link.recipient_id
        )
