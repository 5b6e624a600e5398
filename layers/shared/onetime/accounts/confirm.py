"""Confirm a link. Using it up, changing the account and recording the event are one write."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from pydantic import Field

from onetime.abuse.captcha import Clearance
from onetime.accounts.account import Account
from onetime.accounts.devices import Devices
from onetime.accounts.login import Authenticator
from onetime.accounts.passwords import Passwords
from onetime.accounts.sessions import Sessions
from onetime.accounts.store import AccountStore, LoginTakenError
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.documents import until_settled
from onetime.core.errors import IdempotencyConflictError, Refusal, RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.core.models import Model, PublicRequest
from onetime.core.table import Table
from onetime.core.telemetry import Metric
from onetime.delivery.events import DomainEvent
from onetime.delivery.messages import Recipient
from onetime.links.state import Confirmed, Link, Series
from onetime.links.store import LinkStore, token_in

_Hasher = Callable[[frozenset[str]], str | None]
"""Hashes the request's password, if it has one, for an account with these logins."""


class ConfirmLink(PublicRequest):
    token: str = Field(max_length=1024, repr=False)
    password: str | None = Field(None, repr=False, description="After `PASSWORD_REQUIRED`.")


class Confirmation(Model):
    status: Literal["VERIFIED", "ALREADY_VERIFIED", "EXPIRED_REISSUE_AVAILABLE"]
    device_token: str | None = Field(
        None,
        exclude_if=lambda token: token is None,
        description="After a reset, sign-up or invitation. Keep it, and send it with each login.",
    )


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
    devices: Devices
    authenticator: Authenticator
    passwords: Passwords
    table: Table
    sign_up_open: bool
    root: RootKey
    clock: Clock

    def confirm(self, request: ConfirmLink, caller: Caller) -> Confirmation:
        link_id = self.links.id_of(token_in(request.token))
        telemetry.bind(kind="link", channel="email")
        link = self.links.find(link_id)
        if link is None:
            raise _LinkInvalidError("unknown_token")
        telemetry.bind(link=link.id, purpose=link.purpose or link.kind, to=link.recipient_id)

        @cache  # Hashing again on each try would give other writers time to get in between.
        def password_hash(logins: frozenset[str]) -> str | None:
            typed = request.password
            return None if typed is None else self.passwords.hash(typed, logins)

        try:
            account = until_settled(lambda: self._consume(link, password_hash, caller))
        except _LinkInvalidError:
            replay = self._replay(link_id, request, caller)
            if answer := replay or self._advice_for_the_owner(link, caller):
                return answer
            raise
        waited = self.clock.now() - link.issued_at
        telemetry.record(
            "challenge_confirmed", {Metric.CONFIRMED: 1, Metric.TIME_TO_CONFIRM: waited}
        )
        return self._verified(link, account)

    def _consume(self, link: Link, password_hash: _Hasher, caller: Caller) -> Account | None:
        """Use the link up, and return the account as it leaves it."""
        now, series = self.clock.now(), self.links.series_of(link)
        key = caller.key_digest(self.root)
        # Read even for a dead link, so that the time taken does not show why it is dead.
        account = None if link.kind in ("team", "sign_up") else self.accounts.get(link.subject)
        if (status := series.status_of(link, now)) != "pending":
            raise _LinkInvalidError(status)
        if link.kind == "team":
            event = DomainEvent.of(
                "link.confirmed",
                at=now,
                link_id=link.id,
                subject=link.subject,
                purpose=link.purpose,
            )
            how = Confirmed(key=key) if key else None
            self.table.transact(*self.links.consuming(link, series, now, how), event.recording())
            return None

        old = self._account_of(link, series, account, caller)
        new = self._confirmed(link, old, password_hash, caller).but(verified_at=now)
        set_password = new.password_hash != old.password_hash
        how = None
        if key:
            how = Confirmed(key=key, account_id=new.id, epoch=new.epoch, set_password=set_password)
        consuming = self.links.consuming(link, series, now, how)
        try:
            self.accounts.save(old, new, *consuming, link_id=link.id)
        except LoginTakenError:
            raise _LinkInvalidError("login_taken") from None
        return new

    def _account_of(
        self, link: Link, series: Series, account: Account | None, caller: Caller
    ) -> Account:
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
        expected = "PENDING_EMAIL_VERIFICATION" if link.kind == "activation" else "ACTIVE"
        if not account or account.status != expected or account.link_epoch(link.kind) != link.epoch:
            raise _LinkInvalidError("account_changed")
        address = account.pending_email if link.kind == "change_email" else account.email
        if not self._went_to(link, address):
            raise _LinkInvalidError("address_changed")
        if link.kind == "change_email" and self.sessions.is_of_another_account(caller, account.id):
            raise _LinkInvalidError("another_accounts_session")
        return account

    def _confirmed(
        self, link: Link, account: Account, password_hash: _Hasher, caller: Caller
    ) -> Account:
        if link.kind == "change_email":
            return account.with_email(account.pending_email)
        if chosen := password_hash(frozenset(account.logins)):
            account = account.with_password(chosen)
        elif link.kind == "reset" or not account.password_hash:
            detail = "This link sets a password. Repeat the request with `password`."
            raise RefusedError(
                Refusal.PASSWORD_REQUIRED, detail, min_length=self.passwords.min_length
            )
        return self.devices.recovered_by(account.but(status="ACTIVE"), caller)

    def _verified(self, link: Link, account: Account | None) -> Confirmation:
        if account is None or link.kind == "change_email":
            return Confirmation(status="VERIFIED")
        token = self.devices.token(account, self.devices.new_name(account, link.id))
        return Confirmation(status="VERIFIED", device_token=token)

    def _replay(self, link_id: str, request: ConfirmLink, caller: Caller) -> Confirmation | None:
        """Repeat the answer that this Idempotency-Key got, while the account is as it was left."""
        key = caller.key_digest(self.root)
        link = self.links.find(link_id) if key else None
        if not (link and link.confirmed and link.confirmed.key == key):
            return None
        if link.confirmed.account_id is None:
            return self._verified(link, None)
        account = self.accounts.get(link.confirmed.account_id)
        if account is None or account.epoch != link.confirmed.epoch:
            return None
        if link.confirmed.set_password:
            # Whoever has the link and the key could test passwords here, so it counts as a guess.
            same_body = self.authenticator.is_password(
                account, request.password or "", f"link {link.id}", Clearance()
            )
        else:
            same_body = request.password is None or link.kind == "change_email"
        if not same_body:
            raise IdempotencyConflictError
        return self._verified(link, account)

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
