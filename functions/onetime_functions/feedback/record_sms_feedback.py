"""Record lines of SNS's delivery logs, the only sign that an accepted SMS was dropped."""

from aws_lambda_powertools.utilities.data_classes import CloudWatchLogsEvent

from onetime.core.function import background
from onetime.delivery.feedback import FeedbackRecorder, from_sms_logs
from onetime.storage.writes import Item


@background()
def handler(event: Item, *, recorder: FeedbackRecorder) -> None:
    recorder.record(from_sms_logs(CloudWatchLogsEvent(event)))
