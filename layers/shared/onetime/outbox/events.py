"""Domain events: stored with the change that they report, then published on EventBridge."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from onetime.core import aws, telemetry
from onetime.core.aws import AWS_ERRORS, Client, error_name
from onetime.core.clock import DAY, moment
from onetime.core.models import Model
from onetime.core.settings import Settings
from onetime.storage.writes import Key, Put

EVENT_PREFIX = "event#"

_ENTRIES_PER_CALL = 10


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
        """Make the write that stores the event. Put it in the same transaction as the change."""
        return Put(self.key, self.model_dump() | {"ttl": self.at + 14 * DAY})


@dataclass(frozen=True)
class EventBus:
    client: Client
    name: str

    @classmethod
    def build(cls, stack: Settings) -> Self:
        return cls(aws.client("events"), stack.event_bus)

    def publish(self, events: Sequence[DomainEvent]) -> list[DomainEvent]:
        """Publish the events, and return those that may have failed."""
        failed: list[DomainEvent] = []
        for start in range(0, len(events), _ENTRIES_PER_CALL):
            batch = events[start : start + _ENTRIES_PER_CALL]
            try:
                results = self.client.put_events(Entries=list(map(self._entry, batch)))["Entries"]
            except AWS_ERRORS as error:
                telemetry.record("publishing_failed", reason=error_name(error))
                return [*failed, *events[start:]]
            # EventBridge reports a failed entry in its answer, and raises nothing.
            for event, result in zip(batch, results, strict=True):
                if reason := result.get("ErrorCode"):
                    telemetry.record("publishing_failed", reason=reason, event=event.id)
                    failed.append(event)
        return failed

    def _entry(self, event: DomainEvent) -> dict[str, str]:
        return {
            "EventBusName": self.name,
            "Source": "onetime",
            "DetailType": event.type,
            "Detail": event.detail,
        }
