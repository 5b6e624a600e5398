"""Reads and records what providers report about a message.

Reports come late, twice and out of order, and each counts once. Their free text quotes addresses,
so none of it is kept.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from aws_lambda_powertools.utilities.data_classes import CloudWatchLogsEvent, EventBridgeEvent
from pydantic import Field

from onetime.addresses.address import Address
from onetime.core import telemetry
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.errors import UnavailableError
from onetime.core.keys import RootKey
from onetime.core.models import Model
from onetime.core.telemetry import Metric
from onetime.delivery.counts import Count
from onetime.delivery.destinations import Routes
from onetime.delivery.history import Fate, History, Report, SendAttempt, noting_opt_out, untraced
from onetime.outbox.events import DomainEvent
from onetime.outbox.queue import Queues, Task
from onetime.providers.port import OPTED_OUT
from onetime.storage.table import ConditionFailedError, Table, new_marker
from onetime.storage.writes import Item, Put

SPEND_LIMIT = "spend_limit"

# Maps a phrase in SNS's `providerResponse` to our reason. The first match wins.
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

TellLink = Callable[[str, Report], None]
"""Takes a link's id and what became of its mail, any number of times."""


class Feedback(Model):
    report: Report
    channel: Channel
    address: str | None = Field(None, repr=False, exclude=True)
    sent_at: int
    provider_kind: str
    context: Mapping[str, str] = {}
    """The send's details, as the report echoes them: `to` (a digest), `country` and `provider`."""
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
    if logs.message_type != "DATA_MESSAGE":  # CloudWatch's own check that we are reachable.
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


@dataclass(frozen=True)
class FeedbackRecorder:
    history: History
    routes: Routes
    table: Table
    queues: Queues
    root: RootKey
    clock: Clock

    def record(self, reports: Iterable[Feedback], tell_link: TellLink | None = None) -> None:
        """Store the reports, or raise UnavailableError so that Lambda delivers them again."""
        batch = [self._without_address(feedback) for feedback in reports]
        try:
            for feedback in batch:
                self._record(feedback, tell_link)
        except UnavailableError:
            # Lambda retries only for minutes, so also queue the failures, which must not be lost.
            failures = (feedback for feedback in batch if feedback.report.fate == "failed")
            self.queues.jobs.send(
                {str(n): Task(report=f.model_dump()) for n, f in enumerate(failures)}
            )
            raise

    def record_queued(self, report: Item, tell_link: TellLink) -> None:
        self._record(Feedback.model_validate(report), tell_link)

    def _without_address(self, feedback: Feedback) -> Feedback:
        if not feedback.address:
            return feedback
        to = Address(feedback.channel.address_kind, feedback.address)
        context = {"to": to.id(self.root), "domain": to.value.partition("@")[2]}
        return feedback.but(address=None, context=context)

    def _record(self, feedback: Feedback, tell_link: TellLink | None) -> None:
        to, report = feedback.context.get("to"), feedback.report
        sent = self.history.trace(to, report.provider_id, feedback.sent_at) if to else None
        if to and sent is None and feedback.may_be_another_stacks:
            return
        sent = sent or untraced(feedback.sent_at)
        if tell_link and (link_id := (sent.about or {}).get("link_id")):
            tell_link(link_id, report)
        if self._is_new(feedback, to, sent):
            self._log(feedback, to)

    def _is_new(self, feedback: Feedback, to: str | None, sent: SendAttempt) -> bool:
        report = feedback.report
        recording = report.recording(new_marker(), self.clock.now())
        try:
            if report.fate == "failed":
                self.table.transact(recording, *self._failing(feedback, to, sent))
            else:
                self.table.put(recording)
        except ConditionFailedError:
            return False
        return True

    def _failing(self, feedback: Feedback, to: str | None, sent: SendAttempt) -> Iterator[Put]:
        """Make the writes that go with a failure's report."""
        report, now = feedback.report, self.clock.now()
        yield DomainEvent.of(
            "delivery.failed",
            event_id=f"failed-{report.provider_id}",
            at=now,
            reason=report.reason,
            provider_id=report.provider_id,
            correlation_id=to,
            **(sent.about or {}) | {"channel": feedback.channel},
        ).recording()
        count = self._undelivered(feedback, sent)
        if count.provider:  # Without a provider, the send was never counted either.
            yield count.recording(now)
            if to and report.reason == OPTED_OUT:
                yield noting_opt_out(to, count.provider, now)

    def _undelivered(self, feedback: Feedback, sent: SendAttempt) -> Count:
        """Make a failure's count. A report can beat the send's record, and then fills its gaps."""
        country = sent.country or feedback.context.get("country")
        route = self.routes.to(feedback.channel, country or "")
        of_its_kind = next((r.name for r in route if r.kind == feedback.provider_kind), None)
        return Count(
            what="undelivered",
            at=sent.at,
            channel=feedback.channel,
            country=country,
            provider=sent.provider or feedback.context.get("provider") or of_its_kind,
        )

    def _log(self, feedback: Feedback, to: str | None) -> None:
        report = feedback.report
        metrics = {Metric.FEEDBACK_LAG: max(0, self.clock.now() - feedback.sent_at)}
        if report.fate == "failed":
            metrics[Metric.UNDELIVERED] = 1
        if report.reason == SPEND_LIMIT:
            metrics[Metric.SPEND_LIMIT_DROPS] = 1
        telemetry.record(
            "challenge_delivered" if report.fate == "delivered" else f"delivery_{report.fate}",
            metrics,
            channel=feedback.channel,
            to=to,
            domain=feedback.context.get("domain") or None,
            provider_id=report.provider_id,
            reason=report.reason,
        )
