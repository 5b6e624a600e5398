"""Record an End User Messaging event: whether a text or a call got through."""

from onetime import cold_start  # First, since it slows the garbage collector.

# isort: split
from aws_lambda_powertools.utilities.data_classes import EventBridgeEvent

from onetime.delivery.provider_reports import from_phone_event
from onetime.storage.items import Item
from onetime.web.workers import Background
from onetime.wiring.feedback import feedback_recorder


@cold_start.prepares(feedback_recorder)
@Background
def handler(event: Item) -> None:
    feedback_recorder().record(from_phone_event(EventBridgeEvent(event)))
