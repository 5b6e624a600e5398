"""Who is asking, as far as the flows need to know."""

from typing import Generic

from typing_extensions import TypeVar

from onetime.core.components import component


class Principal:
    """Whom a request's credential proves it to come from."""


class Anonymous(Principal):
    """Anyone at all."""


@component
class Backend(Principal):
    """The team's own server."""

    key_name: str
    scopes: frozenset[str]


@component
class AccountHolder(Principal):
    """Someone who has logged in."""

    account_id: str


PrincipalT = TypeVar("PrincipalT", bound=Principal, default=Principal, covariant=True)


@component
class Caller(Generic[PrincipalT]):
    principal: PrincipalT
    public_url: str
    """Where the caller reached this stack; the issuer of its tokens."""
    source: str | None = None
    """The end user's address or network. None if a backend calls without naming one."""
    session_token: str = ""
    """As presented. On an endpoint that anyone may call, nothing has verified it."""
    locales: tuple[str, ...] = ()
    """The languages that the caller reads, best first."""
    idempotency_key: str | None = None

    @property
    def is_backend(self) -> bool:
        return isinstance(self.principal, Backend)
