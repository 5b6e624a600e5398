"""The stack's three secrets, and the keys that are derived from them."""

import base64
import hmac
import json
from dataclasses import dataclass, field

from onetime.core.aws import AWS_ERRORS, Client, error_name
from onetime.core.clock import MINUTE, Clock
from onetime.core.errors import UnavailableError

SECRET_CACHE_SECONDS = 5 * MINUTE


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def derive(secret: str, use: str) -> bytes:
    """Derive the 256-bit key for one use. Stored items depend on this, so it never changes."""
    return hmac.digest(secret.encode(), f"onetime/1/{use}".encode(), "sha256")


@dataclass(frozen=True)
class RootKey:
    """The secret behind every stored digest. It is never replaced."""

    secret: str = field(repr=False)

    def key(self, use: str) -> bytes:
        return derive(self.secret, use)

    def mac(self, use: str, *parts: str) -> bytes:
        return hmac.digest(self.key(use), json.dumps(parts).encode(), "sha256")

    def digest(self, use: str, *parts: str, size: int = 16) -> str:
        """Make a keyed digest, which a copy of the table is not enough to reverse."""
        return base64url(self.mac(use, *parts)[:size])


class Secret:
    """One secret in Secrets Manager, read again every few minutes."""

    def __init__(self, client: Client, secret_id: str, clock: Clock) -> None:
        self._client = client
        self._secret_id = secret_id
        self._clock = clock
        self._cached: tuple[int, str] | None = None

    def current(self) -> str:
        """Return the key, or raise UnavailableError."""
        now = self._clock.now()
        if self._cached is None or now >= self._cached[0] + SECRET_CACHE_SECONDS:
            try:
                answer = self._client.get_secret_value(SecretId=self._secret_id)
            except AWS_ERRORS as error:
                raise UnavailableError(f"keys:{error_name(error)}") from error
            self._cached = now, json.loads(answer["SecretString"])["key"]
        return self._cached[1]
