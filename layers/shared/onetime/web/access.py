"""Who may call an endpoint. Each kind of credential has its own check, which yields a principal."""

import hmac
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from onetime.core.caller import Anonymous, Backend, Principal
from onetime.core.errors import Refusal, RefusedError
from onetime.wiring.stack import admin_secret


@dataclass(frozen=True)
class Access:
    takes_key: bool
    """An API key is honoured, and makes the caller the backend."""
    without_key: Callable[[str], Principal] | None
    """Checks whatever else was presented, or refuses it. None if only a key will do."""
    schemes: tuple[str, ...] = ()
    """The credentials of which the OpenAPI file asks for one."""
    prepare: Sequence[Callable[[], object]] = ()
    """What `without_key` needs, for `cold_start`."""

    @property
    def needs_key(self) -> bool:
        return self.without_key is None

    def key_holder(self, credential: str) -> Backend | None:
        """Return the backend that holds this key. A wrong key is refused, never just ignored."""
        # Apps often put their own JWT on every request. It is not an attempt at a key.
        is_empty_or_jwt = not credential or credential.count(".") == 2
        if not self.takes_key or (is_empty_or_jwt and not self.needs_key):
            return None
        for look_again in (False, True) if credential else ():
            for key in admin_secret().accepted(look_again=look_again):
                if hmac.compare_digest(credential.encode(), key.encode()):
                    return Backend(key_name="admin")
        raise _no_key()

    def principal_without_key(self, credential: str) -> Principal:
        if self.without_key is None:
            raise _no_key()
        return self.without_key(credential)


def _no_key() -> RefusedError:
    detail = "The admin key is missing or wrong. Send it as `Authorization: Bearer <key>`."
    return RefusedError(Refusal.UNAUTHORIZED, detail, reason="admin_key")


ANYONE = Access(takes_key=True, without_key=lambda _: Anonymous())
BACKEND = Access(takes_key=True, without_key=None, schemes=("admin",))
