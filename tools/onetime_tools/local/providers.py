"""The world outside: what any provider is given lands in an inbox, and events in a list."""

import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field
from typing import Any, Literal

from werkzeug import Request, Response

from onetime.core.clock import Clock
from onetime_tools.local.emulators import Emulator
from onetime_tools.local.stand_ins import Sent, StandIn, provider_named_in

Fault = Literal["ok", "refuse", "timeout", "drop", "opt_out", "throttle", "no_app"]
_ONLY_IN_SOME = dict.fromkeys(["from", "subject", "html"])
_NUMBER = re.compile(r"(?<![A-Za-z0-9+/])[0-9]{4,14}(?![A-Za-z0-9+/])")


@dataclass
class Providers:
    """Stands in front of the emulator, and passes on everything that is not a message."""

    emulator: Emulator
    stand_ins: list[StandIn]
    clock: Clock
    faults: dict[str, Fault]
    faults_by_name: dict[str, Fault] = field(default_factory=dict)
    """For single providers. One that is `ok` there has its channel's."""
    inbox: list[dict[str, Any]] = field(default_factory=list)
    events: list[dict[str, Any]] = field(default_factory=list)
    reports: deque[tuple[str, dict[str, Any]]] = field(default_factory=deque)
    """Feedback on its way: the operation that it is for, and the event."""
    written: threading.Event = field(default_factory=threading.Event)
    """Set whenever the table may have changed."""

    def __call__(self, request: Request) -> Response:
        for stand_in in self.stand_ins:
            if sent := stand_in.read(request):
                return self._take(request, stand_in, sent)
            if response := stand_in.answer(request):
                return response
        return self._pass_on(request)

    def clear(self) -> None:
        """Forget every message, event and fault."""
        self.faults.update(dict.fromkeys(self.faults, "ok"))
        for kept in (self.faults_by_name, self.inbox, self.events, self.reports):
            kept.clear()
        for stand_in in self.stand_ins:
            stand_in.clear()

    def _take(self, request: Request, stand_in: StandIn, sent: Sent) -> Response:
        provider = provider_named_in(request) or stand_in.kind
        fault = self.faults_by_name.get(provider, "ok")
        fault = self.faults[sent["channel"]] if fault == "ok" else fault
        if fault == "refuse" or (fault == "opt_out" and not stand_in.drops_opt_outs(request)):
            return stand_in.refuse(opted_out=fault == "opt_out")
        if fault == "throttle" and stand_in.is_over(provider, 1, 1):
            return stand_in.throttle()

        response, now = stand_in.accept(request, self.emulator), self.clock.now()
        if not stand_in.has_accepted(response):
            return response
        if arrived := stand_in.arriving(request, sent, fault):
            found = secrets_in(sent["text"], spoken=sent["channel"] == "voice")
            self.inbox.append(
                {**_ONLY_IN_SOME, **arrived, **found, "provider": provider, "at": now}
            )
        if report := stand_in.report(request, sent, response, now, fault):
            self.reports.append(report)
        return Response(status=504) if fault == "timeout" else response

    def _pass_on(self, request: Request) -> Response:
        response = self.emulator(request)
        operation = request.headers.get("X-Amz-Target", "").rpartition(".")[2]
        if operation in ("PutItem", "UpdateItem", "TransactWriteItems"):
            self.written.set()
        if operation == "PutEvents" and response.status_code == 200:
            self.events += [
                {"type": entry["DetailType"], "detail": json.loads(entry["Detail"])}
                for entry in request.get_json(force=True)["Entries"]
            ]
        return response


def secrets_in(text: str, *, spoken: bool = False) -> dict[str, str | None]:
    if spoken:  # The last run of single digits.
        digits = re.findall(r"(?<![0-9])[0-9](?:,? [0-9](?![0-9]))+", text)
        return {"code": re.sub(r"\D", "", digits[-1]) if digits else None, "link": None}
    if link := re.search(r"\S+#token=[\w-]{43}", text):
        return {"code": None, "link": link[0]}
    # A mail has its code on a line of its own. In an SMS, `about` comes first and may hold numbers.
    lines = [line for line in text.splitlines() if _NUMBER.search(line)]
    line = next((line for line in reversed(lines) if line.isdigit() and "\n\n" in text), None)
    # An app's name can hold a number as well; the code is the longest, and the later of equals.
    numbers = _NUMBER.findall(line or "".join(lines[-1:]))
    return {"code": max(reversed(numbers), key=len, default=None), "link": None}
