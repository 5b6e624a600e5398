"""Free the holds that were neither committed nor cancelled in time."""

from onetime import cold_start  # First, since it slows the garbage collector.

# isort: split
from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    process_partial_response,
)

from onetime.storage.items import Item
from onetime.web.workers import Background
from onetime.wiring.lapses import lapse_handlers, lapse_worker


@cold_start.prepares(lapse_worker, lapse_handlers)
@Background
def handler(event: Item) -> object:
    processor = BatchProcessor(EventType.SQS, raise_on_entire_batch_failure=False)
    return process_partial_response(event, lapse_worker().work, processor)
