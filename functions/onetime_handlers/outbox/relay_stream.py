"""Pass the table's changes on: new jobs to the queue, and events to EventBridge."""

from onetime import cold_start  # First, since it slows the garbage collector.

# isort: split
from aws_lambda_powertools.utilities.data_classes import DynamoDBStreamEvent

from onetime.storage.items import Item
from onetime.web.workers import Background
from onetime.wiring.relay import relay


@cold_start.prepares(relay)
@Background
def handler(event: Item) -> Item:
    # Powertools' batch processor takes one record at a time, which would be one call for each.
    failed = relay().relay(DynamoDBStreamEvent(event))
    return {"batchItemFailures": [{"itemIdentifier": number} for number in failed]}
