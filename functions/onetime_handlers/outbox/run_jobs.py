"""Run the queue's jobs: mails, notices and temporary passwords."""

from collections.abc import Sequence

from onetime import wiring
from onetime.core.items import Item
from onetime.web.workers import batch


@batch
def handler(records: Sequence[Item]) -> list[str]:
    return wiring.worker().work(records)
