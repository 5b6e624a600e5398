"""Enter the items of earlier versions in the lists. Once that is done, it only reads one item."""

from onetime import cold_start
from onetime.storage.items import Item
from onetime.web.workers import Background
from onetime.wiring.backfill import backfill


@cold_start.prepares(backfill)
@Background
def handler(event: Item) -> None:
    backfill().run()
