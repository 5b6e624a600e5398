"""Session tokens, the chains of refresh tokens behind them, and device tokens."""

import hmac
import secrets
from dataclasses import dataclass

from pydantic import Field

from onetime.accounts.account import Account
from onetime.accounts.store import AccountStore
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import Model, PublicRequest
from onetime.core.policy import AccountPolicy, RecoveryPolicy
from onetime.core.table import ConditionFailedError, Table
from onetime.core.tokens import Audience, SigningKey, TokenInvalidError, Tokens
from onetime.core.writes import Delete, Key, Put, Update

EARLIER_DEVICES = "earlier"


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


@dataclass(frozen=True)
class Bearer:
    account: Account
    session_id: str | None
    """The same across refreshes. None for the token from a temporary password."""


class _Chain(Model):
    account_id: str
    epoch: int
    device: str
    expires_at: int


@dataclass(frozen=True)
class Sessions:
    accounts: AccountStore
    table: Table
    tokens: Tokens
    policy: AccountPolicy
    recovery: RecoveryPolicy
    root: RootKey
    clock: Clock

    def authenticate(self, caller: Caller) -> Account:
        """Return the account of the caller's session, or refuse as UNAUTHORIZED."""
        return self.bearer(caller, Audience.SESSION).account

    def bearer(self, caller: Caller, *audiences: Audience) -> Bearer:
        try:
            claims = self.tokens.verify(caller.session_token, *audiences)
        except TokenInvalidError as error:
            raise _unauthorized(f"session:{error}") from None
        account = self._still_in(claims["sub"], claims["epoch"], Audience(claims["aud"]))
        return Bearer(account, claims.get("sid"))

    def starting(
        self, account: Account, caller: Caller, device: str | None = None
    ) -> tuple[Session, Put]:
        """Make a session, and the write without which its refresh token is worthless."""
        refresh_token = f"{secrets.token_urlsafe(16)}.{secrets.token_urlsafe(32)}"
        chain = _Chain(
            account_id=account.id,
            epoch=account.epoch,
            device=device or secrets.token_urlsafe(12),
            expires_at=self.clock.now() + self.policy.refresh_life,
        )
        item = {"current": self._digest(refresh_token), "ttl": chain.expires_at}
        session = self._session(self.tokens.signing_key(), account, caller, chain, refresh_token)
        return session, Put(self._chain_key(refresh_token), chain.model_dump() | item)

    def for_password_change(self, account: Account, caller: Caller) -> Session:
        life, key = self.recovery.change_within, self.tokens.signing_key()
        token = key.sign(self._claims(account, caller, Audience.PASSWORD_CHANGE, life))
        return Session(token=token, expires_in=life, must_change_password=True)

    def refresh(self, request: UseRefreshToken, caller: Caller) -> Session:
        # Whatever can fail comes first, so that an outage does not spend the token.
        key, now = self._chain_key(request.refresh_token), self.clock.now()
        signing_key, chain = self.tokens.signing_key(), self.table.find(_Chain, key)
        if chain is None:
            raise _unauthorized("refresh:unknown")
        account = self._still_in(chain.account_id, chain.epoch)

        successor = f"{request.refresh_token.partition('.')[0]}.{secrets.token_urlsafe(32)}"
        write = Update(
            key,
            "SET #current = :next, #expires_at = :later, #ttl = :later",
            when=["#current = :used OR #current = :next", "#expires_at > :now"],
            values={
                "used": self._digest(request.refresh_token),
                "next": self._digest(successor),
                "later": now + self.policy.refresh_life,
                "now": now,
            },
        )
        try:
            self.table.update(write)
        except ConditionFailedError:
            # Two parties hold tokens of this chain, and nothing says which is the owner.
            self.table.delete(Delete(key))
            reason = "refresh:reused" if chain.expires_at > now else "refresh:expired"
            raise _unauthorized(reason) from None
        return self._session(signing_key, account, caller, chain, successor)

    def revoke(self, request: UseRefreshToken) -> None:
        self.table.delete(Delete(self._chain_key(request.refresh_token)))

    def device_of(self, device_token: str | None, account: Account | None) -> str | None:
        """Name the device, if it has logged in to this account before."""
        if not device_token or not account:
            return None
        device, epoch, *_ = *device_token.split("."), ""
        expected = self._device_token(account.id, device, epoch)
        if not hmac.compare_digest(device_token.encode(), expected.encode()):
            return None
        # Whoever knew an earlier password could have made any number of tokens. So those from
        # before a change share one counter, which still no stranger can touch.
        return device if epoch == str(account.epoch) else EARLIER_DEVICES

    def _still_in(
        self, account_id: str, epoch: int, audience: Audience = Audience.SESSION
    ) -> Account:
        account = self.accounts.get(account_id)
        telemetry.bind(account=account_id)
        if account is None or not account.active or _epoch(account, audience) != epoch:
            raise _unauthorized("session:ended")
        return account

    def _session(
        self, key: SigningKey, account: Account, caller: Caller, chain: _Chain, refresh_token: str
    ) -> Session:
        life = self.policy.session_life
        claims = self._claims(account, caller, Audience.SESSION, life)
        return Session(
            token=key.sign(claims | {"sid": self._chain_id(refresh_token)}),
            expires_in=life,
            refresh_token=refresh_token,
            device_token=self._device_token(account.id, chain.device, str(account.epoch)),
        )

    def _claims(
        self, account: Account, caller: Caller, audience: Audience, life: int
    ) -> dict[str, object]:
        now = self.clock.now()
        return {
            "iss": caller.public_url,
            "aud": audience,
            "sub": account.id,
            "iat": now,
            "exp": now + life,
            "jti": secrets.token_urlsafe(16),
            "epoch": _epoch(account, audience),
        }

    def _device_token(self, account_id: str, device: str, epoch: str) -> str:
        return f"{device}.{epoch}.{self.root.digest('device', account_id, device, epoch)}"

    def _chain_key(self, refresh_token: str) -> Key:
        return Key(f"chain#{self._chain_id(refresh_token)}")

    def _chain_id(self, refresh_token: str) -> str:
        return self._digest(refresh_token.partition(".")[0])

    def _digest(self, text: str) -> str:
        return self.root.digest("refresh", text)


def _epoch(account: Account, audience: Audience) -> int:
    return account.epoch if audience is Audience.SESSION else account.recovery_epoch


def _unauthorized(reason: str) -> RefusedError:
    detail = "The token is missing, has expired or has been ended. Log in again."
    return RefusedError(Refusal.UNAUTHORIZED, detail, reason=reason)
