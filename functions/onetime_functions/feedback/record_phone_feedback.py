"""Record an End User Messaging event: whether a text or a call got through."""

from aws_lambda_powertools.utilities.data_classes import EventBridgeEvent

from onetime.core.function import background
from onetime.delivery.feedback import FeedbackRecorder, from_phone_event
from onetime.storage.writes import Item


@background()
def handler(event: Item, *, recorder: FeedbackRecorder) -> None:
    recorder.record(from_phone_event(EventBridgeEvent(event)))
