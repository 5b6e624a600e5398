"""Record an SES event: a delivery, a delay, a bounce or a complaint."""

from onetime import wiring
from onetime.core.items import Item
from onetime.delivery.provider_reports import from_mail_event
from onetime.web.workers import notification


@notification
def handler(event: Item) -> None:
    wiring.feedback_recorder().record(from_mail_event(event))
