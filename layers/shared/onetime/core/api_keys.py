"""API keys for the team's backend, and the scopes that say what each key may do.

Named keys are kept as digests in a secret that no function can write. So only someone with the
AWS account's credentials can make one.
"""

import hashlib
import hmac
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Self

from onetime.core.caller import Backend
from onetime.core.clock import Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import Secret
from onetime.core.settings import Settings

ADMIN = "admin"
"""The name of the key that the stack generates, which has every scope."""
NAMED_KEY_PREFIX = "otk"
"""A new key has only letters and digits, since Twilio's Go client refuses any other token."""


class Scope(StrEnum):
    CODES = auto()
    LINKS = auto()
    ACCOUNTS = auto()
    REDEEM = auto()
    CAMPAIGNS = auto()
    SUPPORT = auto()
    BLOCKS = auto()
    SURGE = auto()


def require_scope(backend: Backend, *any_of: Scope) -> None:
    if backend.scopes.isdisjoint(any_of):
        needed = " or ".join(f"`{scope}`" for scope in any_of)
        detail = f"The key `{backend.key_name}` may not do this. Use one with the scope {needed}."
        raise RefusedError(Refusal.FORBIDDEN, detail)


def digest_of_key(key: str) -> str:
    """Hash with plain SHA-256: a key has 256 random bits, so needs no salt or slow hash."""
    return hashlib.sha256(key.encode()).hexdigest()


@dataclass(frozen=True)
class ApiKeys:
    admin: Secret
    named: Secret
    """A secret whose JSON maps each name under `keys` to a `digest`, `scopes` and `created_at`."""

    @classmethod
    def build(cls, stack: Settings, clock: Clock) -> Self:
        return cls(Secret(stack.admin_secret, clock), Secret(stack.api_keys_secret, clock))

    def holder_of(self, key: str) -> Backend | None:
        """Find the key's backend, or raise UnavailableError: a stale list may hold revoked keys."""
        if key.startswith(NAMED_KEY_PREFIX):
            digest = digest_of_key(key)
            for name, kept in self.named.document(look_again=True)["keys"].items():
                if hmac.compare_digest(digest, kept["digest"]):
                    return Backend(name, frozenset(kept["scopes"]))
        # The admin key is random, so it may start with the prefix too.
        for look_again in (False, True):
            for accepted in self.admin.accepted(look_again=look_again):
                if hmac.compare_digest(key.encode(), accepted.encode()):
                    return Backend(ADMIN, frozenset(Scope))
        return None
