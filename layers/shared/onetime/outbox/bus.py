"""The EventBridge bus on which a team hears of events."""

from collections.abc import Sequence

from onetime.core import telemetry
from onetime.core.aws import AWS_ERRORS, Client, error_name
from onetime.core.components import component
from onetime.outbox.events import DomainEvent

_ENTRIES_PER_CALL = 10


@component
class EventBus:
    client: Client
    name: str

    def publish(self, events: Sequence[DomainEvent]) -> list[DomainEvent]:
        """Return the events that may not have been published."""
        failed: list[DomainEvent] = []
        for start in range(0, len(events), _ENTRIES_PER_CALL):
            batch = events[start : start + _ENTRIES_PER_CALL]
            try:
                results = self.client.put_events(Entries=list(map(self._entry, batch)))["Entries"]
            except AWS_ERRORS as error:
                telemetry.record("publishing_failed", reason=error_name(error))
                return [*failed, *events[start:]]
            # An entry's failure raises nothing.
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
