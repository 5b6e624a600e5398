"""Items that are read, judged in Python, and written back only if nobody has changed them."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from onetime.core.models import Model
from onetime.storage.table import ConditionFailedError, ContentionError, new_marker
from onetime.storage.writes import ABSENT, Delete, Key, Put

_TRIES = 10
_UNCHANGED = "#version = :seen"

T = TypeVar("T")


class Document(Model):
    """Write these in a transaction, even alone: its token makes a repeated call harmless."""

    version: str | None = None
    """Changes with every write. None until the document is first stored."""

    def saving(self, key: Key, *, keep_until: int | None = None) -> Put:
        item = self.model_dump(exclude_none=True) | {"version": new_marker()}
        return Put(
            key,
            item | ({"ttl": keep_until} if keep_until else {}),
            when=[_UNCHANGED if self.version else ABSENT],
            values={"seen": self.version},
        )

    def deleting(self, key: Key) -> Delete:
        return Delete(key, when=[_UNCHANGED], values={"seen": self.version})


def until_settled(attempt: Callable[[], T]) -> T:
    """Run read, judge and write again for as long as another writer gets in between."""
    for _ in range(_TRIES):
        with suppress(ConditionFailedError):
            return attempt()
    raise ContentionError
