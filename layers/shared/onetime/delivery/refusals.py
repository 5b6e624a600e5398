"""The last week's refused requests and dropped jobs, by the address or login that they named.

Identical refusals within an hour share an item, so a flood of one kind cannot hide the others. The
relay also reads the daily counts of refused codes from these items.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from onetime.core import telemetry
from onetime.core.channels import Channel
from onetime.core.clock import DAY, HOUR, Clock
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.storage.table import ConditionFailedError, Table, new_marker
from onetime.storage.writes import Item, Key, Update, key_of

REFUSED_PREFIX = "refused#"
_KEPT = 7 * DAY


def refusals_of(digest: str) -> str:
    return REFUSED_PREFIX + digest


def described(item: Item) -> Item:
    """Add the `request`, the `code` and the `reason`, which are in the item's key."""
    return (
        dict(zip(("request", "code", "reason"), item["sk"].split("#", 3)[1:], strict=True)) | item
    )


@dataclass(frozen=True)
class Refusals:
    table: Table
    clock: Clock

    def note(
        self,
        request: str,
        about: Sequence[str],
        reason: str,
        code: Refusal | None = None,
        counted_as: tuple[Channel, str] | None = None,
    ) -> None:
        """Store a refusal under each digest. `counted_as` is a code's channel and country."""
        now = self.clock.now()
        for digest in dict.fromkeys(about):
            write = Update(
                Key(refusals_of(digest), f"{now - now % HOUR}#{request}#{code or ''}#{reason}"),
                "SET #at = :now, #ttl = :ttl, #marker = :marker, #counted_as = :counted_as"
                " ADD #count :one",
                when=["attribute_not_exists(#marker) OR #marker <> :marker"],
                values={
                    "now": now,
                    "ttl": now + _KEPT,
                    "marker": new_marker(),
                    "counted_as": counted_as,
                    "one": 1,
                },
            )
            try:
                self.table.update(write)
            except ConditionFailedError:
                pass  # The SDK repeated a write that had already applied.
            except UnavailableError as outage:  # Still answer with the refusal, not a 503.
                telemetry.record_fault(outage)

    @contextmanager
    def noting(self, request: str, *about: str) -> Iterator[None]:
        """Note any refusal that the block raises."""
        try:
            yield
        except RefusedError as error:
            if not isinstance(error, UnavailableError):  # The table may be what is down.
                self.note(request, about, error.reason, error.code)
            raise

    def erase(self, digest: str) -> int:
        """Delete the refusals stored under a digest, and return how many items held them."""
        items = self.table.query(refusals_of(digest))
        self.table.delete_all(map(key_of, items))
        return len(items)

    def recent(self, digest: str) -> list[Item]:
        """Return the last week's refusals, each with its `count` and its latest time, `at`."""
        items = self.table.query(refusals_of(digest))
        return [described(item) for item in items if item["at"] > self.clock.now() - _KEPT]
