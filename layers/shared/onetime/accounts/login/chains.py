"""A session as it is stored: a chain of refresh tokens, with an entry in its account's list."""

from typing import Self

from onetime.accounts.account import Account
from onetime.core.caller import Caller
from onetime.core.models import Model
from onetime.storage.lists import Listing, entering, newest_first
from onetime.storage.replays import Idempotency
from onetime.storage.writes import Delete, Item, Key, Put

_PREFIX = "chain#"


class LoggedIn(Model):
    """When, how and on what a session's holder logged in."""

    at: int
    methods: list[str] = []
    """The token's `amr`. Empty for a session of stored format 6, whose `at` is not its login's."""
    user_agent: str | None = None

    @classmethod
    def by(cls, first_factor: str, account: Account, caller: Caller, at: int) -> Self:
        second = ["otp", "mfa"] if account.authenticator.app else []
        methods = [first_factor, *(["mfa"] if first_factor == "passkey" else second)]
        return cls(at=at, methods=methods, user_agent=caller.user_agent)

    @property
    def claims(self) -> dict[str, object]:
        return {"amr": self.methods, "auth_time": self.at} if self.methods else {}


class Refresh(Model):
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

    def is_repeated_by(self, other: "Refresh", grace: int) -> bool:
        same_request = other.seed == self.seed or Idempotency(other.key).has_key(self.key)
        return other.used == self.used and (same_request or other.at < self.at + grace)


class Chain(Model):
    account_id: str
    epoch: int
    device: str
    expires_at: int
    latest: Refresh | None = None
    login: LoggedIn | None = None
    """Stored format 6 lacks it. Such a chain gets it, and its entry, when it next refreshes."""
    listed_until: int = 0
    """When its entry expires. That is put off only now and then, so most refreshes skip it."""
    ended_logins_at: list[int] = []
    """When this session has lately ended others in a way that could keep the owner out."""

    def entries(self, session_id: str) -> list[Key]:
        """Return its entry, if it has one. The latest login sorts first."""
        if self.login is None:
            return []
        return [newest_first(sessions_of(self.account_id), self.login.at, session_id)]

    def listing(self, session_id: str) -> Put:
        (entry,) = self.entries(session_id)
        return entering(entry, chain_key(session_id), self.listed_until)

    def ending(self, session_id: str) -> list[Delete]:
        return list(map(Delete, [chain_key(session_id), *self.entries(session_id)]))


def chain_key(session_id: str) -> Key:
    return Key(_PREFIX + session_id)


def session_id_of(item: Item) -> str:
    return str(item["pk"]).removeprefix(_PREFIX)


def sessions_of(account_id: str) -> str:
    return f"list#sessions#{account_id}"


CHAINS = Listing([_PREFIX], lambda item: Chain(**item).entries(session_id_of(item)))
