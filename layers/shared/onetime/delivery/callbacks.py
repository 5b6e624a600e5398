"""Takes the reports that come over HTTP: Twilio's, SOLAPI's and those of a team's own function."""

import re
from collections import deque
from dataclasses import dataclass, field
from typing import Literal, cast

from pydantic import Field

from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.errors import RateLimitedError, Refusal, RefusedError, UnavailableError
from onetime.core.models import Callback, Model, Request
from onetime.delivery.destinations import Connections, Route, Routes
from onetime.delivery.feedback import Feedback, FeedbackRecorder, TellLink
from onetime.delivery.history import History, report_key
from onetime.outbox.queue import Queues, Task
from onetime.providers.port import PROVIDER_ID, REASON, UNREADABLE, Reporter, Verdict, report_url
from onetime.storage.table import Table
from onetime.storage.writes import Item

# Anyone can post unsigned claims, so what they cost the table and the worker is bounded.
_CLAIMS_IN_A_REQUEST, _CLAIMS_IN_A_TASK, _TASKS_A_SECOND = 100, 500, 5
_WAITS = (2, 30, 300)  # For the send to store its id, and for the provider's list to catch up.
_SECONDS_TO_ASK = 8  # With one slow answer after that, the function still ends in time.


class ReportDelivery(Request):
    id: str = Field(pattern=f"^{PROVIDER_ID}$", description="From your function's answer.")
    outcome: Literal["delivered", "failed"]
    reason: str | None = Field(
        None,
        pattern=f"^{REASON}$",
        description="A short word, such as `opted_out` or `unreachable`.",
    )


class _Doubts(Model):
    """Claimed failures that could be neither confirmed nor ruled out yet."""

    provider: str
    ids: list[str]
    waits: int = 0


@dataclass(frozen=True)
class Callbacks:
    recorder: FeedbackRecorder
    history: History
    routes: Routes
    connections: Connections
    table: Table
    queues: Queues
    clock: Clock
    _queued_at: deque[int] = field(
        default_factory=lambda: deque(maxlen=_TASKS_A_SECOND), init=False
    )

    def from_own_function(self, request: ReportDelivery, tell_link: TellLink) -> None:
        telemetry.record("report_received", provider_id=request.id, fate=request.outcome)
        verdict = Verdict(request.id, request.outcome, request.reason)
        self.recorder.record([Feedback.by_id("function", verdict, self.clock.now())], tell_link)

    def from_provider(self, name: str, callback: Callback, caller: Caller) -> None:
        route = self.routes.by_name.get(name)
        reporter = route and self.connections.to(route)
        if not (route and isinstance(reporter, Reporter)):
            detail = "No route has a provider of this name that reports here."
            raise RefusedError(Refusal.NOT_FOUND, detail)
        telemetry.bind(provider=name)
        try:
            claims, is_signed = reporter.read_callback(
                callback, report_url(caller.public_url, name)
            )
            claims = [claim for claim in claims if re.fullmatch(PROVIDER_ID, claim.provider_id)]
        except (*UNREADABLE, RecursionError):
            detail = "The body is not a report in this provider's form."
            raise RefusedError(Refusal.INVALID_REQUEST, detail) from None
        if is_signed:
            self._record(route, claims)
        else:
            self._take_unsigned(route, claims)

    def confirm_queued(self, queued: Item) -> None:
        doubts = _Doubts.model_validate(queued)
        if route := self.routes.by_name.get(doubts.provider):
            unsettled = set(doubts.ids)
            self._confirm(route, [Verdict(each, "failed") for each in doubts.ids], unsettled)
            self._put_off(doubts.but(ids=sorted(unsettled), waits=doubts.waits + 1))

    def _take_unsigned(self, route: Route, claims: list[Verdict]) -> None:
        """Confirm what can be confirmed now, and leave the other failures to the worker."""
        claims = sorted(dict.fromkeys(claims), key=lambda claim: claim.fate == "delivered")
        failures = [c.provider_id for c in claims[:_CLAIMS_IN_A_TASK] if c.fate != "delivered"]
        unsettled, now = set(failures), self.clock.now()
        try:
            self._confirm(route, claims[:_CLAIMS_IN_A_REQUEST], unsettled)
        except UnavailableError as error:
            telemetry.record("reports_left_unconfirmed", reason=error.reason)
        if unsettled and self._queued_at.count(now) == _TASKS_A_SECOND:
            raise RateLimitedError("unsigned_reports", wait=1)
        if unsettled:
            self._queued_at.append(now)
            self._put_off(_Doubts(provider=route.name, ids=sorted(unsettled)))

    def _confirm(self, route: Route, claims: list[Verdict], unsettled: set[str]) -> None:
        """Ask the provider about this stack's own messages, and strike off those that are settled.

        Nothing of a claim is believed but its id.
        """
        latest_start = self.clock.now() + _SECONDS_TO_ASK
        ours = self.history.tracked(route.kind, (claim.provider_id for claim in claims))
        by_key = {report_key(c.provider_id, c.fate): c for c in claims if c.provider_id in ours}
        for key, recorded in self.table.get_all(by_key).items():
            provider_id, verdicts = by_key[key].provider_id, []
            if not recorded and self.clock.now() <= latest_start:
                verdicts = cast(Reporter, self.connections.to(route)).ask_about(provider_id)
                self._record(route, verdicts)
            # While the provider shows only a delay, the failure that is claimed may still follow.
            if recorded or any(v.fate != "delayed" or by_key[key].fate == v.fate for v in verdicts):
                unsettled.discard(provider_id)

    def _put_off(self, doubts: _Doubts) -> None:
        if doubts.ids and doubts.waits < len(_WAITS):
            self.queues.bulk.send_later(Task(claims=doubts.model_dump()), _WAITS[doubts.waits])

    def _record(self, route: Route, verdicts: list[Verdict]) -> None:
        self.recorder.record(Feedback.by_id(route.kind, v, self.clock.now()) for v in verdicts)
