"""Run the queue's jobs: mails, notices and temporary passwords."""

from onetime import cold_start  # First, since it slows the garbage collector.

# isort: split
from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    process_partial_response,
)

from onetime.storage.items import Item
from onetime.web.workers import Background
from onetime.wiring.delivery import warm_up_mailing
from onetime.wiring.worker import handlers, worker


@cold_start.prepares(worker, handlers, warm_up_mailing)
@Background
def handler(event: Item) -> object:
    processor = BatchProcessor(EventType.SQS, raise_on_entire_batch_failure=False)
    return process_partial_response(event, worker().work, processor)
