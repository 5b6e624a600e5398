"""Record lines of SNS's delivery logs, the only sign that an accepted SMS was dropped."""

from onetime import cold_start  # First, since it slows the garbage collector.

# isort: split
from aws_lambda_powertools.utilities.data_classes import CloudWatchLogsEvent

from onetime.delivery.provider_reports import from_sms_logs
from onetime.storage.items import Item
from onetime.web.workers import Background
from onetime.wiring.feedback import feedback_recorder


@cold_start.prepares(feedback_recorder)
@Background
def handler(event: Item) -> None:
    feedback_recorder().record(from_sms_logs(CloudWatchLogsEvent(event)))
