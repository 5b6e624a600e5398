"""Records what providers report. Reports come late, twice and out of order; each counts once."""

from collections.abc import Callable, Iterable, Iterator

from onetime.addresses.address import Address
from onetime.core import telemetry
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import UnavailableError
from onetime.core.keys import RootKey
from onetime.core.telemetry import Metric
from onetime.delivery.counts import Count
from onetime.delivery.destinations import Routes
from onetime.delivery.history import Handover, History, Report, noting_opt_out, untraced
from onetime.delivery.provider_reports import SPEND_LIMIT, Feedback
from onetime.outbox.events import DomainEvent
from onetime.outbox.queue import Queue, Task
from onetime.providers.port import OPTED_OUT
from onetime.storage.items import Item
from onetime.storage.table import ConditionFailedError, Table, new_marker
from onetime.storage.writes import Put


@component
class FeedbackRecorder:
    history: History
    tell_link: Callable[[str, Report], None]
    """Takes a link's id and what became of its mail, any number of times."""
    routes: Routes
    table: Table
    queue: Callable[[], Queue]
    """The worker's. Only an outage needs it."""
    root: RootKey
    clock: Clock

    def record(self, reports: Iterable[Feedback]) -> None:
        """Raises UnavailableError, so that Lambda delivers the reports again."""
        batch = [self._without_address(feedback) for feedback in reports]
        try:
            for feedback in batch:
                self._record(feedback)
        except UnavailableError:
            # Lambda gives up within minutes, and the team has to hear of a failure even so.
            failures = (feedback for feedback in batch if feedback.report.fate == "failed")
            self.queue().send({str(n): Task(report=f.model_dump()) for n, f in enumerate(failures)})
            raise

    def record_queued(self, report: Item) -> None:
        self._record(Feedback.model_validate(report))

    def _without_address(self, feedback: Feedback) -> Feedback:
        if not feedback.address:
            return feedback
        to = Address(feedback.channel.address_kind, feedback.address)
        context = {"to": to.id(self.root), "domain": to.value.partition("@")[2]}
        return feedback.model_copy(update={"address": None, "context": context})

    def _record(self, feedback: Feedback) -> None:
        to, report = feedback.context.get("to"), feedback.report
        sent = self.history.trace(to, report.provider_id, feedback.sent_at) if to else None
        if to and sent is None and feedback.may_be_another_stacks:
            return
        sent = sent or untraced(feedback.sent_at)
        if link_id := (sent.about or {}).get("link_id"):
            self.tell_link(link_id, report)
        if self._is_new(feedback, to, sent):
            self._log(feedback, to)

    def _is_new(self, feedback: Feedback, to: str | None, sent: Handover) -> bool:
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

    def _failing(self, feedback: Feedback, to: str | None, sent: Handover) -> Iterator[Put]:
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
        if count.provider:  # Otherwise its send is not in the counts either.
            yield count.recording(now)
            if to and report.reason == OPTED_OUT:
                yield noting_opt_out(to, count.provider, now)

    def _undelivered(self, feedback: Feedback, sent: Handover) -> Count:
        """A report can overtake the write that says who sent the message, so it has a say too."""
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
