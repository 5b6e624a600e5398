"""Who is asking, as far as the flows need to know."""

from dataclasses import dataclass, field

from onetime.core.keys import RootKey


@dataclass(frozen=True)
class Caller:
    public_url: str
    """Where the caller reached this stack; the issuer of its tokens."""
    source: str | None = field(default=None, repr=False)
    """The end user's address or network. None if a backend calls without naming one."""
    is_backend: bool = False
    """The request carried the admin key."""
    session_token: str = field(default="", repr=False)
    """As presented, and not yet verified."""
    locales: tuple[str, ...] = ()
    """The languages that the caller reads, best first."""
    idempotency_key: str | None = field(default=None, repr=False)

    def key_digest(self, root: RootKey, size: int = 16) -> str | None:
        """Return what is stored in place of the Idempotency-Key, if there is one."""
        return self.idempotency_key and root.digest("idempotency", self.idempotency_key, size=size)
