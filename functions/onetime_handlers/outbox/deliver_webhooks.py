"""Post the queued events to `WebhookUrl`."""

from onetime import cold_start  # First, since it slows the garbage collector.

# isort: split
from aws_lambda_powertools.utilities.data_classes import SQSEvent

from onetime.storage.items import Item
from onetime.web.workers import Background
from onetime.wiring.webhooks import webhook_sender


@cold_start.prepares(webhook_sender)
@Background
def handler(event: Item) -> Item:
    # Powertools' batch processor would post one after the other.
    failed = webhook_sender().deliver(list(SQSEvent(event).records))
    return {"batchItemFailures": [{"itemIdentifier": message_id} for message_id in failed]}
