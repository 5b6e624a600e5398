"""Post the queued events to `WebhookUrl`."""

from aws_lambda_powertools.utilities.data_classes import SQSEvent

from onetime.core.function import background
from onetime.outbox.webhooks import WebhookSender
from onetime.storage.writes import Item


@background()
def handler(event: Item, *, sender: WebhookSender) -> Item:
    # Powertools' batch processor would post one after the other.
    failed = sender.deliver(list(SQSEvent(event).records))
    return {"batchItemFailures": [{"itemIdentifier": message_id} for message_id in failed]}
