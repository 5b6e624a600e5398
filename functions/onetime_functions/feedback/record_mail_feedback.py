"""Record an SES event: a delivery, a delay, a bounce or a complaint."""

from aws_lambda_powertools.utilities.data_classes import EventBridgeEvent

from onetime.core.function import background
from onetime.delivery.feedback import FeedbackRecorder, from_mail_event
from onetime.links.store import LinkStore
from onetime.storage.writes import Item


@background()
def handler(event: Item, *, recorder: FeedbackRecorder, links: LinkStore) -> None:
    recorder.record(from_mail_event(EventBridgeEvent(event)), links.note_report)
