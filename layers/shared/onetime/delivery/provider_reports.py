"""Reads what AWS reports about a message. Its free text quotes addresses, so none is kept."""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from aws_lambda_powertools.utilities.data_classes import CloudWatchLogsEvent, EventBridgeEvent
from pydantic import Field

from onetime.core import telemetry
from onetime.core.channels import Channel
from onetime.core.models import Model
from onetime.delivery.history import Fate, Report
from onetime.providers.port import OPTED_OUT
from onetime.storage.items import Item

SPEND_LIMIT = "spend_limit"

# By a word of SNS's `providerResponse`. The first that matches holds.
_SMS_REASONS = {
    "quota": SPEND_LIMIT,
    "origination identity": "no_origination_identity",
    "opted out": OPTED_OUT,
    "max price": "max_price",
    "spam": "blocked_as_spam",
    "block": "blocked",
    "blacklist": "blocked",
    "invalid": "invalid",
    "unreachable": "unreachable",
    "sandbox": "sandbox",
}
_MAIL_FATES: dict[str, tuple[Fate, str, tuple[str, ...]]] = {
    "Delivery": ("delivered", "delivery", ()),
    "DeliveryDelay": ("delayed", "deliveryDelay", ("delayType",)),
    "Bounce": ("failed", "bounce", ("bounceType", "bounceSubType")),
    "Reject": ("failed", "reject", ("reason",)),
    "Complaint": ("complained", "complaint", ()),
}
_MEDIA = {"TEXT": Channel.SMS, "VOICE": Channel.VOICE}
# SUCCESSFUL is the carrier's acceptance, and some carriers never say more.
_ARRIVED = {"DELIVERED", "SUCCESSFUL", "ANSWERED", "COMPLETED"}
# UNKNOWN comes after three days in which the carrier has not reported.
_SAYS_NOTHING = {"SENT", "PENDING", "QUEUED", "INITIATED", "RINGING", "UNKNOWN"}


class Feedback(Model):
    report: Report
    channel: Channel
    address: str | None = Field(None, repr=False, exclude=True)
    sent_at: int
    provider_kind: str
    context: Mapping[str, str] = {}
    """What the report repeats of its send: the recipient's id as `to`, `country` and `provider`."""
    may_be_another_stacks: bool = False


def from_mail_event(event: EventBridgeEvent) -> Iterator[Feedback]:
    record = event.detail
    if record.get("eventType") not in _MAIL_FATES:
        return
    fate, part, causes = _MAIL_FATES[record["eventType"]]
    mail, details = record["mail"], record.get(part, {})
    words = [re.sub(r"\W", "_", details[cause]) for cause in causes if details.get(cause)]
    report = Report(
        provider_id=mail["messageId"],
        fate=fate,
        reason=":".join([part, *words]) if words else None,
        at=_seconds(details.get("timestamp") or mail["timestamp"]),
    )
    yield Feedback(
        report=report,
        channel=Channel.EMAIL,
        address=mail["destination"][0].lower(),
        sent_at=_seconds(mail["timestamp"]),
        provider_kind="ses",
    )


def from_phone_event(event: EventBridgeEvent) -> Iterator[Feedback]:
    """Read one of End User Messaging's events, about a text or a call."""
    record = event.detail
    medium, _, status = record["eventType"].partition("_")
    if status in _SAYS_NOTHING or medium not in _MEDIA:
        return
    delivered = status in _ARRIVED
    report = Report(
        provider_id=record["messageId"],
        fate="delivered" if delivered else "failed",
        reason=None if delivered else re.sub(r"\W", "_", status.lower()),
        at=record["eventTimestamp"] // 1000,
    )
    yield Feedback(
        report=report,
        channel=_MEDIA[medium],
        sent_at=record.get("messageRequestTimestamp", record["eventTimestamp"]) // 1000,
        provider_kind="end_user_messaging",
        context=record["context"],
    )


def from_sms_logs(event: CloudWatchLogsEvent) -> Iterator[Feedback]:
    logs = event.parse_logs_data()
    if logs.message_type != "DATA_MESSAGE":  # CloudWatch checking that we are reachable.
        return
    for entry in logs.log_events:
        try:
            yield _from_sms_line(json.loads(entry.message), entry.timestamp // 1000)
        except (ValueError, LookupError, TypeError) as error:
            telemetry.record_fault(error, "unreadable_sms_log")


def _from_sms_line(line: Item, logged_at: int) -> Feedback:
    notification, delivery = line["notification"], line.get("delivery", {})
    response = delivery.get("providerResponse", "").lower()
    reason = next((name for word, name in _SMS_REASONS.items() if word in response), "carrier")
    delivered = line["status"] == "SUCCESS"
    report = Report(
        provider_id=notification["messageId"],
        fate="delivered" if delivered else "failed",
        reason=None if delivered else reason,
        at=logged_at,
    )
    return Feedback(
        report=report,
        channel=Channel.SMS,
        address=delivery.get("destination"),
        sent_at=_seconds(notification["timestamp"]),
        provider_kind="sns",
        may_be_another_stacks=True,  # SNS logs every SMS of the account, whoever sent it.
    )


def _seconds(timestamp: str) -> int:
    moment = datetime.fromisoformat(timestamp)
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
