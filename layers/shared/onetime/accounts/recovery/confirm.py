"""Confirm a link. Using it up, changing the account and recording the event are one write."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

from pydantic import Field

from onetime.abuse.captcha import CaptchaResult
from onetime.accounts.account import Account
from onetime.accounts.announcements import Cause
from onetime.accounts.credentials.devices import Devices
from onetime.accounts.credentials.passwords import PasswordCheck, Passwords
from onetime.accounts.login.sessions import Sessions
from onetime.accounts.recovery.link_actions import Click, LinkActions, LinkInvalidError, went_to
from onetime.accounts.store import AccountStore, LoginTakenError
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.errors import IdempotencyConflictError, RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.core.models import Model, PublicRequest, is_none
from onetime.core.settings import Settings
from onetime.core.telemetry import Metric
from onetime.core.tokens import Audience
from onetime.links.state import RESETS, Confirmed, Link, feature_of
from onetime.links.store import LinkStore, token_in
from onetime.outbox.events import DomainEvent
from onetime.storage.replays import Idempotency
from onetime.storage.table import Table, until_settled


class ConfirmLink(PublicRequest):
    token: str = Field(max_length=1024, repr=False)
    password: str | None = Field(None, repr=False, description="After `PASSWORD_REQUIRED`.")


class Confirmation(Model):
    status: Literal["VERIFIED", "ALREADY_VERIFIED", "EXPIRED_REISSUE_AVAILABLE"]
    device_token: str | None = Field(
        None,
        exclude_if=is_none,
        description="After a reset, sign-up or invitation. Keep it, and send it with each login.",
    )
    account_id: str | None = Field(None, exclude_if=is_none, description="Whose token that is.")
    return_url: str | None = Field(
        None, exclude_if=is_none, description="If the link has one: where to offer to go next."
    )


@dataclass(frozen=True)
class LinkConfirmer:
    actions: LinkActions
    links: LinkStore
    accounts: AccountStore
    sessions: Sessions
    devices: Devices
    password_check: PasswordCheck
    passwords: Passwords
    table: Table
    stack: Settings
    root: RootKey
    clock: Clock

    def confirm(self, request: ConfirmLink, caller: Caller) -> Confirmation:
        link_id = self.links.id_of(token_in(request.token))
        telemetry.bind(kind="link", channel=Channel.EMAIL)
        link = self.links.find(link_id)
        if link is None:
            raise LinkInvalidError("unknown_token")
        telemetry.bind(link=link.id, purpose=link.purpose or link.kind, to=link.recipient_id)
        if not self.stack.features[feature_of(link.kind)]:
            raise LinkInvalidError("feature_off")  # The link stays unused until the feature is on.

        @cache  # Hashing again on each try would give other writers time to get in between.
        def password_hash(logins: frozenset[str]) -> str | None:
            typed = request.password
            return None if typed is None else self.passwords.hash(typed, logins)

        is_password = cache(partial(self.passwords.matches, request.password or ""))
        try:
            account = until_settled(lambda: self._consume(link, password_hash, is_password, caller))
        except LinkInvalidError:
            replay = self._replay(link_id, request, caller)
            if answer := replay or self._advice_for_the_owner(link, caller):
                return answer
            raise
        waited = self.clock.now() - link.issued_at
        telemetry.record(
            "challenge_confirmed", {Metric.CONFIRMED: 1, Metric.TIME_TO_CONFIRM: waited}
        )
        return self._verified(link, account)

    def _consume(
        self,
        link: Link,
        hash_password: Callable[[frozenset[str]], str | None],
        is_password: Callable[[str | None], bool],
        caller: Caller,
    ) -> Account | None:
        """Use the link up, and return the changed account, or None for a team's link."""
        now, series = self.clock.now(), self.links.series_of(link)
        # Read even for a dead link, so that the time taken does not show why it is dead.
        account = self.accounts.get(link.account_id) if link.account_id else None
        if (status := series.status_of(link, now)) != "pending":
            raise LinkInvalidError(status)
        result = self.actions.apply(
            Click(link, series, account, caller, now, hash_password, is_password)
        )

        key = Idempotency.of(caller, self.root).key
        if isinstance(result, DomainEvent):
            how = Confirmed(key=key) if key else None
            self.table.transact(*self.links.consuming(link, series, now, how), result.recording())
            return None
        old, new = result.old, result.new.but(verified_at=now)
        set_password = new.password_hash != old.password_hash
        how = None
        if key:
            how = Confirmed(key=key, account_id=new.id, epoch=new.epoch, set_password=set_password)
        consuming = self.links.consuming(link, series, now, how)
        try:
            self.accounts.save(old, new, *consuming, cause=Cause(result.actor, link.id))
        except LoginTakenError:
            raise LinkInvalidError("login_taken") from None
        return new

    def _verified(self, link: Link, account: Account | None) -> Confirmation:
        if account is None or not link.takes_password:
            return Confirmation(status="VERIFIED", return_url=link.return_url)
        token = self.devices.token(account, self.devices.new_name(account, link.id))
        return Confirmation(status="VERIFIED", device_token=token, account_id=account.id)

    def _replay(self, link_id: str, request: ConfirmLink, caller: Caller) -> Confirmation | None:
        """Repeat the answer that this Idempotency-Key got, while the account is as it was left."""
        retry = Idempotency.of(caller, self.root)
        link = self.links.find(link_id) if retry.key else None
        if not (link and link.confirmed and retry.has_key(link.confirmed.key)):
            return None
        if link.confirmed.account_id is None:
            return self._verified(link, None)
        account = self.accounts.get(link.confirmed.account_id)
        if account is None or account.epoch != link.confirmed.epoch:
            return None
        if link.confirmed.set_password:
            # Whoever has the link and the key could test passwords here, so it counts as a guess.
            same_body = self.password_check.is_right(
                account, request.password or "", f"link {link.id}", CaptchaResult()
            )
        else:
            same_body = request.password is None or not link.takes_password
        if not same_body:
            raise IdempotencyConflictError
        return self._verified(link, account)

    def _advice_for_the_owner(self, link: Link, caller: Caller) -> Confirmation | None:
        """Tell a logged-in owner, and nobody else, whether the dead link's work is done."""
        if link.kind == "team" or not caller.session_token:
            return None
        try:
            account = self.sessions.authenticate(caller.session_token, Audience.SESSION).account
        except UnavailableError:
            raise
        except RefusedError:
            return None
        is_a_reset = link.kind in RESETS
        verified = not is_a_reset and went_to(link, account.email, self.root)
        if link.subject != account.id and not (link.kind == "sign_up" and verified):
            return None
        done = verified or (is_a_reset and link.confirmed_at is not None)
        return Confirmation(status="ALREADY_VERIFIED" if done else "EXPIRED_REISSUE_AVAILABLE")
