"""Gives the items of earlier stored formats their entries in the lists, a stretch at a time."""

import time
from collections.abc import Sequence

from onetime.core import telemetry
from onetime.core.clock import HOUR, Clock
from onetime.core.components import component
from onetime.core.models import Model
from onetime.storage.items import Item
from onetime.storage.lists import BACKFILL_KEY, Listing
from onetime.storage.table import Table
from onetime.storage.writes import Key, Put

# During the deploy, functions of the earlier version are still storing items without entries.
_DEPLOY_IS_OVER_AFTER = HOUR
_SECONDS_PER_RUN = 10
_UPGRADED_KEY = Key("format#7")


class _Progress(Model):
    not_before: int
    after: Key | None = None
    finished: bool = False


def upgraded_at(table: Table, now: int) -> int:
    """Say since when the stack has stored format 7. The timer asks within minutes of a deploy."""
    if since := table.get(_UPGRADED_KEY).get("since"):
        return int(since)
    table.put(Put(_UPGRADED_KEY, {"since": now}))
    return now


@component
class Backfill:
    table: Table
    listings: Sequence[Listing]
    clock: Clock

    def run(self) -> None:
        """Go on from the last run. Doing a stretch twice does no harm."""
        progress, now = self.table.find(_Progress, BACKFILL_KEY), self.clock.now()
        upgraded_at(self.table, now)
        progress = progress or self._saved(_Progress(not_before=now + _DEPLOY_IS_OVER_AFTER))
        prefixes = [prefix for listing in self.listings for prefix in listing.prefixes]
        stop_at = time.monotonic() + _SECONDS_PER_RUN
        while now >= progress.not_before and not progress.finished and time.monotonic() < stop_at:
            items, after = self.table.scan(prefixes, after=progress.after)
            self._enter(items)
            progress = self._saved(
                _Progress(not_before=progress.not_before, after=after, finished=after is None)
            )
            telemetry.record("lists_backfilled", items=len(items), finished=progress.finished)

    def _enter(self, items: list[Item]) -> None:
        writes = [put for item in items for kind in self.listings for put in kind.entering(item)]
        self.table.write_all(writes)

    def _saved(self, progress: _Progress) -> _Progress:
        self.table.put(Put(BACKFILL_KEY, progress.model_dump(exclude_none=True)))
        return progress
