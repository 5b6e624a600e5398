"""Record an SES event: a delivery, a delay, a bounce or a complaint."""

from onetime import cold_start  # First, since it slows the garbage collector.

# isort: split
from aws_lambda_powertools.utilities.data_classes import EventBridgeEvent

from onetime.delivery.provider_reports import from_mail_event
from onetime.storage.items import Item
from onetime.web.workers import Background
from onetime.wiring.feedback import feedback_recorder


@cold_start.prepares(feedback_recorder)
@Background
def handler(event: Item) -> None:
    feedback_recorder().record(from_mail_event(EventBridgeEvent(event)))
