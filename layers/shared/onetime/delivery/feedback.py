"""Reads and records what providers report about a message.

Reports come late, twice and out of order, and each counts once. Their free text quotes addresses,
so none of it is kept.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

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
from onetime.delivery.history import History, Report, SendAttempt, noting_opt_out, untraced
from onetime.outbox.events import DomainEvent
from onetime.outbox.queue import Queues, Task
from onetime.providers.port import OPTED_OUT, SPEND_LIMIT, TEMPLATE_REFUSED, Fate, Verdict
from onetime.storage.table import ConditionFailedError, Table, new_marker
from onetime.storage.writes import Item, Write

# A report can beat the write that records its message's id. After these waits, the send has ended.
_WAITS_FOR_THE_SEND = (2, 30)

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
_WHATSAPP_FATES: dict[str, tuple[Fate, str | None]] = {
    "Delivered": ("delivered", None),
    "Read": ("delivered", None),  # WhatsApp skips "Delivered" if the chat is open.
    "Failed": ("failed", "whatsapp_failed"),
    "Undeliverable": ("failed", "no_whatsapp"),
    "Handover Failed": ("failed", "whatsapp_failed"),
}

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
    is_by_id: bool = False
    """True if the stack finds the message by its id. `channel` and `sent_at` are then guesses."""
    waits: int = 0
    """How often the report has been put off, because its id was not known yet."""

    @classmethod
    def by_id(cls, provider_kind: str, verdict: Verdict, now: int) -> Self:
        return cls(
            report=Report(**verdict._asdict(), at=now),
            channel=Channel.SMS,
            address=verdict.address,
            sent_at=now,
            provider_kind=provider_kind,
            is_by_id=True,
        )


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


def from_whatsapp_event(event: EventBridgeEvent, now: int) -> Iterator[Feedback]:
    if said := _WHATSAPP_FATES.get(event.detail_type.removeprefix("WhatsApp Message ")):
        feedback = Feedback.by_id("whatsapp", Verdict(event.detail["messageId"], *said), now)
        yield feedback.but(may_be_another_stacks=True)


def from_phone_event(event: EventBridgeEvent, stack_name: str) -> Iterator[Feedback]:
    """Read one of End User Messaging's events, which cover every text and call of the account."""
    record = event.detail
    context = record.get("context") or {}
    is_ours = context.get("onetime") == stack_name
    medium, _, status = record["eventType"].partition("_")
    if status in _SAYS_NOTHING or medium not in _MEDIA or ("onetime" in context and not is_ours):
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
        context=context if is_ours else {},
        may_be_another_stacks=not is_ours,
        is_by_id=not is_ours,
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
        to, provider_id = feedback.context.get("to"), feedback.report.provider_id
        if feedback.is_by_id:
            self._record_by_id(feedback, tell_link)
        elif sent := to and self.history.trace(to, provider_id, feedback.sent_at):
            self._store(feedback, to, sent, tell_link)
        elif not (to and feedback.may_be_another_stacks):
            self._store(feedback, to, untraced(feedback.sent_at), tell_link)

    def _record_by_id(self, feedback: Feedback, tell_link: TellLink | None) -> None:
        kind, provider_id = feedback.provider_kind, feedback.report.provider_id
        if all(route.kind != kind for route in self.routes.by_name.values()):
            return  # The event is about another program's message.
        if tracked := self.history.tracked(kind, [provider_id]).get(provider_id):
            sent = tracked.attempt
            self._store(feedback.but(channel=sent.channel), tracked.to, sent, tell_link)
        elif not self._put_off(feedback) and "to" in feedback.context:
            # The provider's answer with the id was lost, so only the recipient leads to the send.
            self._record(feedback.but(is_by_id=False, may_be_another_stacks=True), tell_link)

    def _put_off(self, feedback: Feedback) -> bool:
        """Queue a report about an unknown id, unless it has waited enough or matters little."""
        matters = feedback.report.fate == "failed" or not feedback.may_be_another_stacks
        if not matters or feedback.waits == len(_WAITS_FOR_THE_SEND):
            return False
        task = Task(report=feedback.but(waits=feedback.waits + 1).model_dump())
        queue = self.queues.bulk if feedback.may_be_another_stacks else self.queues.jobs
        queue.send_later(task, _WAITS_FOR_THE_SEND[feedback.waits])
        return True

    def _store(
        self, feedback: Feedback, to: str | None, sent: SendAttempt, tell_link: TellLink | None
    ) -> None:
        report = feedback.report
        if tell_link and (link_id := (sent.about or {}).get("link_id")):
            tell_link(link_id, report)
        if self._is_new(feedback, to, sent):
            self._log(feedback, to, sent)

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

    def _failing(self, feedback: Feedback, to: str | None, sent: SendAttempt) -> Iterator[Write]:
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

    def _log(self, feedback: Feedback, to: str | None, sent: SendAttempt) -> None:
        report = feedback.report
        if (report.fate, report.reason) == ("delayed", TEMPLATE_REFUSED):  # An SMS goes instead.
            failed_over = {Metric.FAILED_OVER: 1}
            telemetry.record(
                "failed_over", failed_over, provider=sent.provider, reason=report.reason
            )
        metrics = {Metric.FEEDBACK_LAG: max(0, self.clock.now() - sent.at)}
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
