"""Session tokens, and the chains of refresh tokens behind them."""

import secrets
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from onetime.accounts.account import Account
from onetime.accounts.credentials.devices import Devices
from onetime.accounts.store import AccountStore
from onetime.core import telemetry
from onetime.core.api_keys import Scope
from onetime.core.building import built
from onetime.core.caller import AccountHolder, Caller
from onetime.core.clock import Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import Model, PublicRequest, is_none
from onetime.core.policy import AccountPolicy, RecoveryPolicy
from onetime.core.tokens import CLOCK_SKEW, Audience, TokenInvalidError, Tokens, warm_up_verifying
from onetime.storage.replays import Idempotency
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import Delete, Key, Put, Update
from onetime.web.access import Access, warm_up_keys

Opener = Literal["login", "settled_number", "provisional_number"]
"""What a token comes from: a login, or a temporary password sent to that kind of number."""


class Session(Model):
    token: str = Field(description="An ES256 JWT. Send it as `Authorization: Bearer`.")
    expires_in: int
    must_change_password: bool = False
    refresh_token: str | None = Field(None, exclude_if=is_none)
    device_token: str | None = Field(
        None,
        exclude_if=is_none,
        description="Keep it, also after logging out, and send it with each login.",
    )


class UseRefreshToken(PublicRequest):
    refresh_token: str = Field(max_length=256)


@dataclass(frozen=True)
class SignedIn(AccountHolder):
    account: Account
    """The account as it was when the token was checked."""
    session_id: str | None
    """The same across refreshes. None for the token from a temporary password."""
    opened_by: "Opener"
    has_ended: bool = False
    """Only a change of password admits an ended token, because the request may be its retry."""


class _Refresh(Model):
    """A chain's latest refresh, kept so that a repeat of it gets the same successor."""

    used: str
    """Digest of the refresh token that was spent."""
    seed: str
    """With that token and the root key, this yields the successor."""
    at: int
    key: str | None = None
    """Digest of the request's Idempotency-Key."""
    skew: int = 0
    """Seconds by which the access token's `iat` was backdated. Stored format 6 did not backdate."""

    def is_repeated_by(self, other: "_Refresh", grace: int) -> bool:
        same_request = other.seed == self.seed or Idempotency(other.key).has_key(self.key)
        return other.used == self.used and (same_request or other.at < self.at + grace)


class _Chain(Model):
    account_id: str
    epoch: int
    device: str
    expires_at: int
    latest: _Refresh | None = None


@dataclass(frozen=True)
class Sessions:
    accounts: AccountStore
    devices: Devices
    table: Table
    tokens: Tokens
    policy: AccountPolicy
    recovery: RecoveryPolicy
    root: RootKey
    clock: Clock

    def authenticate(self, token: str, *audiences: Audience, ended_too: bool = False) -> SignedIn:
        """Say who holds a token for one of these audiences, or refuse as UNAUTHORIZED."""
        try:
            claims = self.tokens.verify(token, *audiences)
        except TokenInvalidError as error:
            raise _unauthorized(f"session:{error}") from None
        session_id = claims.get("sid")
        opener: Opener = "provisional_number" if claims.get("provisional") else "settled_number"
        opener = "login" if claims["aud"] == Audience.SESSION else opener
        account = self._active(claims["sub"])
        is_live = self._is_live(account, claims["epoch"], session_id, opener)
        if not (is_live or (ended_too and account.password_change)):
            raise ended_session()
        return SignedIn(account.id, account, session_id, opener, has_ended=not is_live)

    def account_now(self, who: SignedIn) -> Account:
        """Read the account again, and refuse as UNAUTHORIZED if the session has ended since."""
        account, epoch = self._active(who.account_id), _epoch(who.account, who.opened_by)
        if who.has_ended or not self._is_live(account, epoch, who.session_id, who.opened_by):
            raise ended_session()
        return account

    def _is_live(
        self, account: Account, epoch: int, session_id: str | None, opener: Opener
    ) -> bool:
        # The epoch comes first, so that an ended token takes as long as a deleted account's.
        if not _is_in_its_epoch(account, epoch, session_id, opener):
            return False
        return not session_id or bool(self.table.get(_chain_key(session_id)))

    def is_of_another_account(self, caller: Caller, account_id: str) -> bool:
        """Say whether the caller holds another account's token, even one that has ended."""
        audiences = Audience.SESSION, Audience.PASSWORD_CHANGE
        try:
            return bool(self.tokens.read(caller.session_token, *audiences)["sub"] != account_id)
        except TokenInvalidError:
            return False

    def require_signing_key(self) -> None:
        """Raise UnavailableError now, before anything is spent on a token that cannot be made."""
        self.tokens.signing_key()

    def starting(
        self, account: Account, caller: Caller, device: str | None = None
    ) -> tuple[Session, Put]:
        """Make a session, and the write without which its tokens are worthless."""
        return self.starting_from(
            secrets.token_urlsafe(32), account, caller, self.clock.now(), device
        )

    def starting_from(
        self, seed: str, account: Account, caller: Caller, now: int, device: str | None = None
    ) -> tuple[Session, Put]:
        """Like `starting`, but repeatable: the same seed and time give the same session."""
        name, secret, device_id = (
            self.root.digest("session", seed, part, size=size)
            for part, size in (("chain", 16), ("secret", 32), ("device", 12))
        )
        refresh_token = f"{name}.{secret}"
        chain = _Chain(
            account_id=account.id,
            epoch=account.epoch,
            device=device or self.devices.new_name(account, device_id),
            expires_at=now + self.policy.refresh_life,
        )
        item = {"current": self._digest(refresh_token), "ttl": self._keep_until(now)}
        start = Put(self._key_of(refresh_token), chain.model_dump(exclude_none=True) | item)
        return self._session(account, caller, chain, refresh_token, now), start

    def is_as_it_started(self, start: Put) -> bool:
        """Say whether the session is neither logged out nor refreshed."""
        return bool(self.table.get(start.key).get("current") == start.item["current"])

    def for_password_change(
        self, account: Account, caller: Caller, opener: Opener, *, issued_at: int
    ) -> Session:
        life = self.recovery.change_within
        claims = _claims(account, caller, opener, issued_at, life)
        token = self._sign(claims, unique_by=account.id)
        return Session(token=token, expires_in=life, must_change_password=True)

    def refresh(self, request: UseRefreshToken, caller: Caller) -> Session:
        # Whatever can fail comes first, so that an outage does not spend the token.
        self.require_signing_key()
        token, now = request.refresh_token, self.clock.now()
        chain = self.table.find(_Chain, self._key_of(token))
        if chain is None:
            raise _unauthorized("refresh:unknown")
        account = self._active(chain.account_id)
        if not _is_in_its_epoch(account, chain.epoch, self._chain_id(token), "login"):
            raise ended_session()

        asked = _Refresh(
            used=self._digest(token),
            seed=secrets.token_urlsafe(16),
            at=now,
            key=Idempotency.of(caller, self.root).key,
            skew=CLOCK_SKEW,
        )
        made = self._rotate(token, asked)
        # A prompt repeat gets the very same answer. A late one needs a fresh access token.
        prompt = min(self.policy.refresh_grace, self.policy.session_life)
        issued_at = made.at if now < made.at + prompt else now
        successor = self._successor(token, made)
        return self._session(account, caller, chain, successor, issued_at, made.skew)

    def revoke(self, request: UseRefreshToken) -> None:
        self.table.delete(Delete(self._key_of(request.refresh_token)))

    def _rotate(self, token: str, asked: _Refresh) -> _Refresh:
        """Return the refresh that used the token: this one, or an earlier one that it repeats."""
        write = Update(
            self._key_of(token),
            "SET #current = :next, #latest = :latest, #expires_at = :later, #ttl = :ttl",
            when=["#current = :used", "#expires_at > :now"],
            values={
                "used": asked.used,
                "next": self._digest(self._successor(token, asked)),
                "latest": asked.model_dump(exclude_none=True),
                "later": asked.at + self.policy.refresh_life,
                "ttl": self._keep_until(asked.at),
                "now": asked.at,
            },
        )
        try:
            self.table.update(write)
        except ConditionFailedError as error:
            chain = _Chain.model_validate(error.item) if error.item else None
            if chain is None or chain.expires_at <= asked.at:
                raise _unauthorized("refresh:expired" if chain else "refresh:unknown") from None
            if chain.latest and chain.latest.is_repeated_by(asked, self.policy.refresh_grace):
                return chain.latest
            # Two parties hold tokens of this chain, and nothing says which is the owner.
            self.table.delete(Delete(write.key))
            raise _unauthorized("refresh:reused") from None
        return asked

    def _successor(self, token: str, refresh: _Refresh) -> str:
        secret = self.root.digest("refresh-successor", token, refresh.seed, size=32)
        return f"{token.partition('.')[0]}.{secret}"

    def _active(self, account_id: str) -> Account:
        account = self.accounts.get(account_id)
        telemetry.bind(account=account_id)
        if account is None or not account.active:
            raise ended_session()
        return account

    def _session(
        self,
        account: Account,
        caller: Caller,
        chain: _Chain,
        refresh_token: str,
        issued_at: int,
        skew: int = CLOCK_SKEW,
    ) -> Session:
        life = self.policy.session_life
        claims = _claims(account, caller, "login", issued_at, life) | {"iat": issued_at - skew}
        claims["sid"] = self._chain_id(refresh_token)
        return Session(
            token=self._sign(claims, unique_by=refresh_token),
            expires_in=life,
            refresh_token=refresh_token,
            device_token=self.devices.token(account, chain.device),
        )

    def _sign(self, claims: dict[str, object], *, unique_by: str) -> str:
        """Derive the token's id, so that a repeated request gets the same token."""
        token_id = self.root.digest("token-id", unique_by, str(claims["iat"]))
        return self.tokens.signing_key().sign(claims | {"jti": token_id})

    def _keep_until(self, now: int) -> int:
        """Give the chain's TTL. An access token needs its chain, so the chain must outlast it."""
        return now + self.policy.refresh_life + self.policy.session_life

    def _key_of(self, refresh_token: str) -> Key:
        return _chain_key(self._chain_id(refresh_token))

    def _chain_id(self, refresh_token: str) -> str:
        return self._digest(refresh_token.partition(".")[0])

    def _digest(self, text: str) -> str:
        return self.root.digest("refresh", text)


def _chain_key(chain_id: str) -> Key:
    return Key(f"chain#{chain_id}")


def _claims(
    account: Account, caller: Caller, opener: Opener, issued_at: int, life: int
) -> dict[str, object]:
    return {
        "iss": caller.public_url,
        "aud": Audience.SESSION if opener == "login" else Audience.PASSWORD_CHANGE,
        "sub": account.id,
        "iat": issued_at - CLOCK_SKEW,
        "exp": issued_at + life,
        "epoch": _epoch(account, opener),
        **({"provisional": True} if opener == "provisional_number" else {}),
    }


def _epoch(account: Account, opener: Opener) -> int:
    if opener == "settled_number":
        return account.recovery_epoch
    return account.epoch + (account.phone_changes if opener == "provisional_number" else 0)


def _is_in_its_epoch(account: Account, epoch: int, session_id: str | None, opener: Opener) -> bool:
    is_spared = session_id is not None and session_id == account.spared_session
    return is_spared or _epoch(account, opener) == epoch


def ended_session() -> RefusedError:
    return _unauthorized("session:ended")


def _unauthorized(reason: str) -> RefusedError:
    detail = "The token is missing, has expired or has been ended. Log in again."
    return RefusedError(Refusal.UNAUTHORIZED, detail, reason=reason)


def _tokens_for(*audiences: Audience, ended_too: bool = False) -> Access:
    return Access(
        scopes=(),
        without_key=lambda token: built(Sessions).authenticate(
            token, *audiences, ended_too=ended_too
        ),
        schemes=("session",),
        warm_up=[lambda: built(Sessions), warm_up_verifying],
    )


SESSION = _tokens_for(Audience.SESSION)
TO_CHANGE_THE_PASSWORD = _tokens_for(Audience.SESSION, Audience.PASSWORD_CHANGE, ended_too=True)


def session_or_key(*scopes: Scope) -> Access:
    return replace(
        SESSION,
        scopes=scopes,
        schemes=("session", "admin"),
        warm_up=[*SESSION.warm_up, warm_up_keys],
    )
