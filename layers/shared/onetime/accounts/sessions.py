"""Session tokens, and the chains of refresh tokens behind them."""

import secrets

from pydantic import Field

from onetime.accounts.account import Account
from onetime.accounts.devices import Devices
from onetime.accounts.store import AccountStore
from onetime.core import telemetry
from onetime.core.caller import AccountHolder, Caller
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.idempotency import Idempotency
from onetime.core.keys import RootKey
from onetime.core.models import Model, PublicRequest
from onetime.core.policy import AccountPolicy, RecoveryPolicy
from onetime.core.tokens import Audience, TokenInvalidError, Tokens
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import Delete, Key, Put, Update


class Session(Model):
    token: str = Field(description="An ES256 JWT. Send it as `Authorization: Bearer`.")
    expires_in: int
    must_change_password: bool = False
    refresh_token: str | None = Field(None, exclude_if=lambda token: token is None)
    device_token: str | None = Field(
        None,
        exclude_if=lambda token: token is None,
        description="Keep it, also after logging out, and send it with each login.",
    )


class UseRefreshToken(PublicRequest):
    refresh_token: str = Field(max_length=256)


@component
class SignedIn(AccountHolder):
    account: Account
    """As it was when the token was checked."""
    session_id: str | None
    """The same across refreshes. None for the token from a temporary password."""
    audience: Audience


class _Refresh(Model):
    """A chain's latest refresh, kept so that a repeat of it gets the same successor."""

    used: str
    """Digest of the token that it used."""
    seed: str
    """With that token and the root key, this yields the successor."""
    at: int
    key: str | None = None
    """Digest of its Idempotency-Key."""

    def is_repeated_by(self, other: "_Refresh", grace: int) -> bool:
        same_request = other.seed == self.seed or Idempotency(other.key).has_key(self.key)
        return other.used == self.used and (same_request or other.at < self.at + grace)


class _Chain(Model):
    account_id: str
    epoch: int
    device: str
    expires_at: int
    latest: _Refresh | None = None


@component
class Sessions:
    accounts: AccountStore
    devices: Devices
    table: Table
    tokens: Tokens
    policy: AccountPolicy
    recovery: RecoveryPolicy
    root: RootKey
    clock: Clock

    def authenticate(self, token: str, *audiences: Audience) -> SignedIn:
        """Say who holds a token for one of these audiences, or refuse as UNAUTHORIZED."""
        try:
            claims = self.tokens.verify(token, *audiences)
        except TokenInvalidError as error:
            raise _unauthorized(f"session:{error}") from None
        return self._signed_in(
            claims["sub"], claims["epoch"], claims.get("sid"), Audience(claims["aud"])
        )

    def account_now(self, who: SignedIn) -> Account:
        """Read the account again, and refuse as UNAUTHORIZED if the session has ended since."""
        epoch = _epoch(who.account, who.audience)
        return self._signed_in(who.account_id, epoch, who.session_id, who.audience).account

    def _signed_in(
        self, account_id: str, epoch: int, session_id: str | None, audience: Audience
    ) -> SignedIn:
        account = self._still_in(account_id, epoch, session_id, audience)
        if session_id and not self.table.get(_chain_key(session_id)):
            raise _unauthorized("session:logged_out")
        return SignedIn(account_id, account, session_id, audience)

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
        refresh_token = f"{secrets.token_urlsafe(16)}.{secrets.token_urlsafe(32)}"
        now = self.clock.now()
        chain = _Chain(
            account_id=account.id,
            epoch=account.epoch,
            device=device or self.devices.new_name(account, secrets.token_urlsafe(12)),
            expires_at=now + self.policy.refresh_life,
        )
        item = {"current": self._digest(refresh_token), "ttl": self._keep_until(now)}
        start = Put(self._key_of(refresh_token), chain.model_dump(exclude_none=True) | item)
        return self._session(account, caller, chain, refresh_token, now), start

    def for_password_change(self, account: Account, caller: Caller, *, issued_at: int) -> Session:
        life = self.recovery.change_within
        claims = _claims(account, caller, Audience.PASSWORD_CHANGE, issued_at, life)
        token = self._sign(claims, unique_by=account.id)
        return Session(token=token, expires_in=life, must_change_password=True)

    def refresh(self, request: UseRefreshToken, caller: Caller) -> Session:
        # Whatever can fail comes first, so that an outage does not spend the token.
        self.require_signing_key()
        token, now = request.refresh_token, self.clock.now()
        chain = self.table.find(_Chain, self._key_of(token))
        if chain is None:
            raise _unauthorized("refresh:unknown")
        account = self._still_in(chain.account_id, chain.epoch, self._chain_id(token))

        asked = _Refresh(
            used=self._digest(token),
            seed=secrets.token_urlsafe(16),
            at=now,
            key=Idempotency.of(caller, self.root).key,
        )
        made = self._rotate(token, asked)
        # A prompt repeat gets the very same answer. A late one needs a fresh access token.
        prompt = min(self.policy.refresh_grace, self.policy.session_life)
        issued_at = made.at if now < made.at + prompt else now
        return self._session(account, caller, chain, self._successor(token, made), issued_at)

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

    def _still_in(
        self,
        account_id: str,
        epoch: int,
        session_id: str | None,
        audience: Audience = Audience.SESSION,
    ) -> Account:
        account = self.accounts.get(account_id)
        telemetry.bind(account=account_id)
        if account is None or not account.active:
            raise _unauthorized("session:ended")
        is_spared = session_id is not None and session_id == account.spared_session
        if _epoch(account, audience) != epoch and not is_spared:
            raise _unauthorized("session:ended")
        return account

    def _session(
        self, account: Account, caller: Caller, chain: _Chain, refresh_token: str, issued_at: int
    ) -> Session:
        life = self.policy.session_life
        claims = _claims(account, caller, Audience.SESSION, issued_at, life)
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
        """An access token works only while its chain is stored, so keep that until it expires."""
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
    account: Account, caller: Caller, audience: Audience, issued_at: int, life: int
) -> dict[str, object]:
    return {
        "iss": caller.public_url,
        "aud": audience,
        "sub": account.id,
        "iat": issued_at,
        "exp": issued_at + life,
        "epoch": _epoch(account, audience),
    }


def _epoch(account: Account, audience: Audience) -> int:
    return account.epoch if audience is Audience.SESSION else account.recovery_epoch


def _unauthorized(reason: str) -> RefusedError:
    detail = "The token is missing, has expired or has been ended. Log in again."
    return RefusedError(Refusal.UNAUTHORIZED, detail, reason=reason)
