"""Pass the table's new jobs to the queue, and its events to EventBridge."""

from collections.abc import Sequence

from onetime import wiring
from onetime.core.items import Item
from onetime.web.workers import batch


@batch
def handler(records: Sequence[Item]) -> list[str]:
    return wiring.relay().relay(records)
