"""Record an End User Messaging event: whether a text, a call or a WhatsApp message got through."""

from aws_lambda_powertools.utilities.data_classes import EventBridgeEvent

from onetime.core.clock import Clock
from onetime.core.function import background
from onetime.core.settings import Settings
from onetime.delivery.feedback import FeedbackRecorder, from_phone_event, from_whatsapp_event
from onetime.storage.writes import Item


@background()
def handler(event: Item, *, recorder: FeedbackRecorder, stack: Settings, clock: Clock) -> None:
    if event["source"] == "aws.social-messaging":
        recorder.record(from_whatsapp_event(EventBridgeEvent(event), clock.now()))
    else:
        recorder.record(from_phone_event(EventBridgeEvent(event), stack.stack_name))
