"""Domain events: stored with the change that they report, and published from the stream."""

import json
import secrets
from typing import Self

from onetime.core.clock import DAY, moment
from onetime.core.models import Model
from onetime.storage.writes import Key, Put

EVENT_PREFIX = "event#"


def timestamp(seconds: int) -> str:
    return moment(seconds).isoformat().replace("+00:00", "Z")


class DomainEvent(Model):
    id: str
    type: str
    at: int
    detail: str
    """JSON, with ids and never an address or a secret."""

    @classmethod
    def of(cls, kind: str, *, at: int, event_id: str | None = None, **about: object) -> Self:
        event_id = event_id or secrets.token_hex(16)
        known = {name: value for name, value in about.items() if value is not None}
        detail = json.dumps({"id": event_id, "at": timestamp(at), **known}, ensure_ascii=False)
        return cls(id=event_id, type=kind, at=at, detail=detail)

    @property
    def key(self) -> Key:
        return Key(EVENT_PREFIX + self.id)

    def recording(self) -> Put:
        """Make the write for the change's own transaction."""
        return Put(self.key, self.model_dump() | {"ttl": self.at + 14 * DAY})
