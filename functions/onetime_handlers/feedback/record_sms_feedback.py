"""Record lines of SNS's delivery logs, the only sign that an accepted SMS was dropped."""

from onetime import wiring
from onetime.core.items import Item
from onetime.delivery.provider_reports import from_sms_logs
from onetime.web.workers import notification


@notification
def handler(event: Item) -> None:
    wiring.feedback_recorder().record(from_sms_logs(event))
