"""The last week's refused requests and dropped jobs, by the address or login that they named.

Equal ones of one hour share an item, so a flood at one address cannot hide the rest.
"""

from onetime.core import telemetry
from onetime.core.clock import DAY, HOUR, Clock
from onetime.core.components import component
from onetime.core.errors import Refusal, UnavailableError
from onetime.storage.items import Item
from onetime.storage.table import Table
from onetime.storage.writes import Key, Update

_KEPT = 7 * DAY


def refusals_of(digest: str) -> str:
    return f"refused#{digest}"


@component
class Refusals:
    table: Table
    clock: Clock

    def note(self, request: str, reason: str, code: Refusal | None = None) -> None:
        """Note one under the address and the login that the current log scope names."""
        now = self.clock.now()
        for digest in telemetry.bound("to", "login"):
            write = Update(
                Key(refusals_of(digest), f"{now - now % HOUR}#{request}#{code or ''}#{reason}"),
                "SET #at = :now, #ttl = :ttl ADD #count :one",
                values={"now": now, "ttl": now + _KEPT, "one": 1},
            )
            try:
                self.table.update(write)
            except UnavailableError as outage:  # The refusal is the better answer.
                telemetry.record_fault(outage)

    def recent(self, digest: str) -> list[Item]:
        """Return them with `request`, `code`, `reason`, `count`, and the last one's `at`."""
        items = self.table.query(refusals_of(digest))
        return [
            dict(zip(("request", "code", "reason"), item["sk"].split("#", 3)[1:], strict=True))
            | item
            for item in items
            if item["at"] > self.clock.now() - _KEPT
        ]
