"""Takes the reports that come over HTTP: Twilio's, SOLAPI's and those of a team's own function."""

import re
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.core.models import Callback, Request
from onetime.delivery.destinations import Connections, Route, Routes
from onetime.delivery.feedback import Feedback, FeedbackRecorder, TellLink
from onetime.delivery.history import History, report_key
from onetime.providers.port import PROVIDER_ID, REASON, UNREADABLE, Reporter, Verdict, report_url
from onetime.storage.table import Table

_MOST_CLAIMS = 100  # They take one read, which is all that a stranger's request should cost.
_SECONDS_TO_ASK = 8  # With one slow answer after that, the function still ends in time.


class ReportDelivery(Request):
    id: str = Field(pattern=f"^{PROVIDER_ID}$", description="From your function's answer.")
    outcome: Literal["delivered", "failed"]
    reason: str | None = Field(
        None, pattern=f"^{REASON}$", description="A short word, such as `opted_out` or `http_429`."
    )


@dataclass(frozen=True)
class Callbacks:
    recorder: FeedbackRecorder
    history: History
    routes: Routes
    connections: Connections
    table: Table
    clock: Clock

    def from_own_function(self, request: ReportDelivery, tell_link: TellLink) -> None:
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
            self._confirm(route, reporter, claims)

    def _confirm(self, route: Route, reporter: Reporter, claims: list[Verdict]) -> None:
        """Believe nothing of unsigned claims but their ids, and ask the provider about those."""
        latest_start = self.clock.now() + _SECONDS_TO_ASK
        for claim in self._news(route, claims):
            try:
                if self.clock.now() > latest_start:
                    raise UnavailableError("provider:out_of_time")
                self._record(route, reporter.ask_about(claim.provider_id))
            except UnavailableError as error:
                if claim.fate != "delivered":
                    raise  # The provider calls again after a 503.
                # Only deliveries are left, which are not worth having the webhook turned off.
                telemetry.record("reports_left_unconfirmed", reason=error.reason)
                return

    def _news(self, route: Route, claims: list[Verdict]) -> list[Verdict]:
        """Keep the unrecorded claims about this stack's own messages, with the failures first."""
        claims = sorted(dict.fromkeys(claims), key=lambda claim: claim.fate == "delivered")
        ours = self.history.tracked(route.kind, (c.provider_id for c in claims[:_MOST_CLAIMS]))
        by_key = {report_key(c.provider_id, c.fate): c for c in claims if c.provider_id in ours}
        return [by_key[key] for key, item in self.table.get_all(by_key).items() if not item]

    def _record(self, route: Route, verdicts: list[Verdict]) -> None:
        self.recorder.record(Feedback.by_id(route.kind, v, self.clock.now()) for v in verdicts)
