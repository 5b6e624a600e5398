"""Records what providers report. Reports come late, twice and out of order; each counts once."""

from collections.abc import Callable, Iterable

from onetime.addresses.address import Address
from onetime.core import telemetry
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.keys import RootKey
from onetime.core.telemetry import Metric
from onetime.delivery.counts import Count
from onetime.delivery.history import Handover, History, Report, untraced
from onetime.delivery.provider_reports import SPEND_LIMIT, Feedback
from onetime.delivery.routes import Routes
from onetime.outbox.events import DomainEvent
from onetime.storage.table import ConditionFailedError, Table, new_marker


@component
class FeedbackRecorder:
    history: History
    tell_link: Callable[[str, Report], None]
    """Takes a link's id and what became of its mail, any number of times."""
    routes: Routes
    table: Table
    root: RootKey
    clock: Clock

    def record(self, reports: Iterable[Feedback]) -> None:
        """Raises UnavailableError, so that Lambda delivers the reports again."""
        for feedback in reports:
            kind, report = feedback.channel.address_kind, feedback.report
            to = feedback.context.get("to") or (
                feedback.address and Address(kind, feedback.address).id(self.root)
            )
            sent = self.history.trace(to, report.provider_id, feedback.sent_at) if to else None
            if to and sent is None and feedback.may_be_another_stacks:
                continue
            sent = sent or untraced(feedback.sent_at)
            if link_id := (sent.about or {}).get("link_id"):
                self.tell_link(link_id, report)
            if self._is_new(feedback, to, sent):
                self._log(feedback, to)

    def _is_new(self, feedback: Feedback, to: str | None, sent: Handover) -> bool:
        report, now = feedback.report, self.clock.now()
        recording = report.recording(new_marker(), now)
        try:
            if report.fate == "failed":
                event = DomainEvent.of(
                    "delivery.failed",
                    event_id=f"failed-{report.provider_id}",
                    at=now,
                    reason=report.reason,
                    provider_id=report.provider_id,
                    correlation_id=to,
                    **(sent.about or {}) | {"channel": feedback.channel},
                )
                counts = (count.recording(now) for count in self._undelivered(feedback, sent))
                self.table.transact(recording, event.recording(), *counts)
            else:
                self.table.put(recording)
        except ConditionFailedError:
            return False
        return True

    def _undelivered(self, feedback: Feedback, sent: Handover) -> list[Count]:
        """A report can overtake the write that says who sent the message, so it has a say too."""
        country = sent.country or feedback.context.get("country")
        route = self.routes.to(feedback.channel, country or "")
        of_its_kind = next((r.name for r in route if r.kind == feedback.provider_kind), None)
        provider = sent.provider or feedback.context.get("provider") or of_its_kind
        count = Count(
            what="undelivered",
            at=sent.at,
            channel=feedback.channel,
            country=country,
            provider=provider,
        )
        return [count] if provider else []  # Otherwise its send is not in the counts either.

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
            domain=(feedback.address or "").partition("@")[2] or None,
            provider_id=report.provider_id,
            reason=report.reason,
        )
