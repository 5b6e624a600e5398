"""Starts, checks and refreshes sessions."""

import json
import secrets
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import Field

from onetime.accounts.account import Account
from onetime.accounts.credentials.devices import Devices
from onetime.accounts.login.chains import Chain, LoggedIn, Refresh, chain_key
from onetime.accounts.store import AccountStore, account_key
from onetime.core import telemetry
from onetime.core.api_keys import Scope
from onetime.core.building import built
from onetime.core.caller import AccountHolder, Caller
from onetime.core.channels import Channel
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
    new_account: bool | None = Field(
        None, exclude_if=is_none, description="True if this login by a code has made the account."
    )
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
    methods: list[str]
    logged_in_at: int | None
    """The token's `amr` and `auth_time`, which a session of stored format 6 lacks."""
    has_ended: bool = False
    """Only a change of password admits an ended token, because the request may be its retry."""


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
        claims = self.claims_of(token, *audiences)
        session_id = claims.get("sid")
        opener: Opener = "provisional_number" if claims.get("provisional") else "settled_number"
        opener = "login" if claims["aud"] == Audience.SESSION else opener
        account, is_live = self._read(claims["sub"], session_id, claims["epoch"], opener)
        if not (is_live or (ended_too and account.password_change)):
            raise ended_session()
        login = claims.get("amr", []), claims.get("auth_time")
        return SignedIn(account.id, account, session_id, opener, *login, has_ended=not is_live)

    def claims_of(self, token: str, *audiences: Audience) -> dict[str, Any]:
        """Verify the token alone. Its session may have been ended."""
        try:
            return self.tokens.verify(token, *audiences)
        except TokenInvalidError as error:
            raise _unauthorized(f"session:{error}") from None

    def account_now(self, who: SignedIn) -> Account:
        """Read the account again, and refuse as UNAUTHORIZED if the session has ended since."""
        epoch = _epoch(who.account, who.opened_by)
        account, is_live = self._read(who.account_id, who.session_id, epoch, who.opened_by)
        if who.has_ended or not is_live:
            raise ended_session()
        return account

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
        self,
        account: Account,
        caller: Caller,
        login: LoggedIn,
        *,
        now: int,
        device: str | None = None,
        seed: str | None = None,
    ) -> tuple[Session, list[Put]]:
        """Make a session, and the writes without which its tokens are worthless.

        The same seed and time give the same session, from which a retry can be answered.
        """
        seed = seed or secrets.token_urlsafe(32)
        name, secret, device_id = (
            self.root.digest("session", seed, part, size=size)
            for part, size in (("chain", 16), ("secret", 32), ("device", 12))
        )
        refresh_token = f"{name}.{secret}"
        chain = Chain(
            account_id=account.id,
            epoch=account.epoch,
            device=device or self.devices.new_name(account, device_id),
            expires_at=now + self.policy.refresh_life,
            login=login,
            listed_until=self._keep_until(now) + self.policy.refresh_life,
        )
        item = {"current": self._digest(refresh_token), "ttl": self._keep_until(now)}
        start = Put(self._key_of(refresh_token), chain.model_dump(exclude_none=True) | item)
        session = self._session(account, caller, chain.device, login, refresh_token, now)
        return session, [start, chain.listing(self._chain_id(refresh_token))]

    def is_as_it_started(self, starting: list[Put]) -> bool:
        """Say whether the session is neither logged out nor refreshed."""
        start = starting[0]
        return bool(self.table.get(start.key).get("current") == start.item["current"])

    def is_open(self, chain: Chain, session_id: str, account: Account) -> bool:
        """Say whether the chain is one of this account's that can still be refreshed."""
        ends_at = chain.login.at + self.policy.longest_life if chain.login else chain.expires_at
        return (
            chain.account_id == account.id
            and _is_in_its_epoch(account, chain.epoch, session_id, "login")
            and self.clock.now() < min(chain.expires_at, ends_at)
        )

    def for_password_change(
        self, account: Account, caller: Caller, opener: Opener, *, issued_at: int
    ) -> Session:
        life = self.recovery.change_within
        login = LoggedIn.by(Channel.SMS, account, caller, issued_at)
        claims = _claims(account, caller, opener, issued_at, life) | login.claims
        token = self._sign(claims, unique_by=account.id)
        return Session(token=token, expires_in=life, must_change_password=True)

    def refresh(self, request: UseRefreshToken, caller: Caller) -> Session:
        # Whatever can fail comes first, so that an outage does not spend the token.
        self.require_signing_key()
        token, now = request.refresh_token, self.clock.now()
        chain = self.table.find(Chain, self._key_of(token))
        if chain is None:
            # Work as for an ended session, or an old token would show its account's deletion.
            self.accounts.get(self._chain_id(token))
            raise _unauthorized("refresh:unknown")
        account = _active(chain.account_id, self.accounts.get(chain.account_id))
        if not _is_in_its_epoch(account, chain.epoch, self._chain_id(token), "login"):
            raise ended_session()
        login = chain.login or LoggedIn(at=now, user_agent=caller.user_agent)
        if login.at + self.policy.longest_life <= now:
            raise _unauthorized("refresh:too_old")
        if chain.listed_until < self._keep_until(now):
            until = self._keep_until(now) + self.policy.refresh_life
            chain = chain.but(login=login, listed_until=until)
            self.table.put(chain.listing(self._chain_id(token)))

        asked = Refresh(
            used=self._digest(token),
            seed=secrets.token_urlsafe(16),
            at=now,
            key=Idempotency.of(caller, self.root).key,
            skew=CLOCK_SKEW,
        )
        made = self._rotate(token, asked, login, chain.listed_until)
        # A prompt repeat gets the very same answer. A late one needs a fresh access token.
        prompt = min(self.policy.refresh_grace, self.policy.session_life)
        issued_at = made.at if now < made.at + prompt else now
        successor = self._successor(token, made)
        return self._session(account, caller, chain.device, login, successor, issued_at, made.skew)

    def revoke(self, request: UseRefreshToken) -> None:
        session_id = self._chain_id(request.refresh_token)
        chain = self.table.find(Chain, key := chain_key(session_id))
        # A session that has gone takes the same work, as in `refresh`.
        self.table.transact(*(chain.ending(session_id) if chain else [Delete(key)]))

    def _rotate(self, token: str, asked: Refresh, login: LoggedIn, listed_until: int) -> Refresh:
        """Return the refresh that used the token: this one, or an earlier one that it repeats."""
        write = Update(
            self._key_of(token),
            "SET #current = :next, #latest = :latest, #expires_at = :later, #ttl = :ttl,"
            " #login = :login, #listed_until = :listed_until",
            when=["#current = :used", "#expires_at > :now"],
            values={
                "used": asked.used,
                "next": self._digest(self._successor(token, asked)),
                "latest": asked.model_dump(exclude_none=True),
                "later": asked.at + self.policy.refresh_life,
                "ttl": self._keep_until(asked.at),
                "login": login.model_dump(exclude_none=True),
                "listed_until": listed_until,
                "now": asked.at,
            },
        )
        try:
            self.table.update(write)
        except ConditionFailedError as error:
            chain = Chain.model_validate(error.item) if error.item else None
            if chain is None or chain.expires_at <= asked.at:
                raise _unauthorized("refresh:expired" if chain else "refresh:unknown") from None
            if chain.latest and chain.latest.is_repeated_by(asked, self.policy.refresh_grace):
                return chain.latest
            # Two parties hold tokens of this chain, and nothing says which is the owner.
            self.table.delete(Delete(write.key))
            raise _unauthorized("refresh:reused") from None
        return asked

    def _successor(self, token: str, refresh: Refresh) -> str:
        secret = self.root.digest("refresh-successor", token, refresh.seed, size=32)
        return f"{token.partition('.')[0]}.{secret}"

    def _read(
        self, account_id: str, session_id: str | None, epoch: int, opener: Opener
    ) -> tuple[Account, bool]:
        """Read an active account, and in the same call whether its session is still live."""
        keys = [account_key(account_id), *([chain_key(session_id)] if session_id else [])]
        item, *chain = self.table.get_all(keys).values()
        account = _active(account_id, self.accounts.from_item(item) if item else None)
        return account, all(chain) and _is_in_its_epoch(account, epoch, session_id, opener)

    def _session(
        self,
        account: Account,
        caller: Caller,
        device: str,
        login: LoggedIn,
        refresh_token: str,
        issued_at: int,
        skew: int = CLOCK_SKEW,
    ) -> Session:
        life = min(self.policy.session_life, login.at + self.policy.longest_life - issued_at)
        claims = _claims(account, caller, "login", issued_at, life) | {"iat": issued_at - skew}
        claims |= {"sid": self._chain_id(refresh_token), **login.claims}
        if account.claims:
            claims["claims"] = json.loads(account.claims)
        return Session(
            token=self._sign(claims, unique_by=refresh_token),
            expires_in=life,
            refresh_token=refresh_token,
            device_token=self.devices.token(account, device),
        )

    def _sign(self, claims: dict[str, object], *, unique_by: str) -> str:
        """Derive the token's id, so that a repeated request gets the same token."""
        token_id = self.root.digest("token-id", unique_by, str(claims["iat"]))
        return self.tokens.signing_key().sign(claims | {"jti": token_id})

    def _keep_until(self, now: int) -> int:
        """Give the chain's TTL. An access token needs its chain, so the chain must outlast it."""
        return now + self.policy.refresh_life + self.policy.session_life

    def _key_of(self, refresh_token: str) -> Key:
        return chain_key(self._chain_id(refresh_token))

    def _chain_id(self, refresh_token: str) -> str:
        return self._digest(refresh_token.partition(".")[0])

    def _digest(self, text: str) -> str:
        return self.root.digest("refresh", text)


def _active(account_id: str, account: Account | None) -> Account:
    telemetry.bind(account=account_id)
    if account is None or not account.active:
        raise ended_session()
    return account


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
TO_END_ITSELF = replace(
    SESSION,
    without_key=lambda token: AccountHolder(
        built(Sessions).claims_of(token, Audience.SESSION)["sub"]
    ),
)
"""For an operation that can end its own session, whose retry must still be answered.

Only the token is checked. The operation authenticates before it changes anything.
"""


def session_or_key(*scopes: Scope) -> Access:
    return replace(
        SESSION,
        scopes=scopes,
        schemes=("session", "admin"),
        warm_up=[*SESSION.warm_up, warm_up_keys],
    )
