"""The world outside: what SNS and SES are given lands in an inbox, and events in a list."""

import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import parse_qsl

from werkzeug import Request, Response

from onetime.core.clock import Clock
from onetime_tools.local import feedback
from onetime_tools.local.emulators import Emulator

Fault = Literal["ok", "refuse", "timeout", "drop"]

_SMS_REFUSAL = """<ErrorResponse><Error><Type>Sender</Type><Code>InvalidParameter</Code>
<Message>Refused by /_local/faults</Message></Error></ErrorResponse>"""


@dataclass
class Providers:
    """Stands in front of the emulator, and passes on everything that is not a message."""

    emulator: Emulator
    clock: Clock
    faults: dict[str, Fault]
    inbox: list[dict[str, Any]] = field(default_factory=list)
    events: list[dict[str, Any]] = field(default_factory=list)
    reports: deque[tuple[str, dict[str, Any]]] = field(default_factory=deque)
    """Feedback on its way: the operation that it is for, and the event."""
    written: threading.Event = field(default_factory=threading.Event)
    """Set whenever the table may have changed."""

    def __call__(self, request: Request) -> Response:
        message = _message_in(request)
        if message is None:
            return self._pass_on(request)
        fault = self.faults[message["channel"]]
        if fault == "refuse":
            return _refusal(message["channel"])
        response = self.emulator(request)
        if response.status_code == 200:
            if fault != "drop":
                self.inbox.append(
                    {**message, **secrets_in(message["text"]), "at": self.clock.now()}
                )
            self._report(message, response, dropped=fault == "drop")
        return Response(status=504) if fault == "timeout" else response

    def _report(self, message: dict[str, Any], answer: Response, *, dropped: bool) -> None:
        message_id = re.findall(r'MessageId(?:>|": ?")([\w@.-]+)', answer.get_data(as_text=True))[0]
        about = message_id, message["to"], self.clock.now()
        if message["channel"] == "sms":
            line = feedback.sms_log_line(*about, feedback.SPEND_LIMIT_RESPONSE if dropped else None)
            self.reports.append(("record_sms_feedback", feedback.sms_logs_event([line], about[2])))
        else:
            event = feedback.mail_event(*about, "Bounce" if dropped else "Delivery")
            self.reports.append(("record_mail_feedback", event))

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


def _message_in(request: Request) -> dict[str, Any] | None:
    if request.path == "/v2/email/outbound-emails":
        mail = request.get_json(force=True)
        content = mail["Content"]["Simple"]
        return {
            "channel": "email",
            "to": mail["Destination"]["ToAddresses"][0],
            "text": content["Body"]["Text"]["Data"],
            "subject": content["Subject"]["Data"],
            "html": content["Body"]["Html"]["Data"],
        }
    if request.mimetype == "application/x-www-form-urlencoded":
        form = dict(parse_qsl(request.get_data(as_text=True)))
        if form.get("Action") == "Publish" and "PhoneNumber" in form:
            sms = {"channel": "sms", "to": form["PhoneNumber"], "text": form["Message"]}
            return {**sms, "subject": None, "html": None}
    return None


def secrets_in(text: str) -> dict[str, str | None]:
    if link := re.search(r"\S+#token=[\w-]+", text):
        return {"code": None, "link": link[0]}
    # An app's name can hold a number as well; the code is the longest, and the later of equals.
    numbers = re.findall(r"(?<![A-Za-z0-9+/])[0-9]{4,14}(?![A-Za-z0-9+/])", text)
    return {"code": max(reversed(numbers), key=len, default=None), "link": None}


def _refusal(channel: str) -> Response:
    if channel == "sms":
        return Response(_SMS_REFUSAL, 400, content_type="text/xml")
    headers = {"X-Amzn-ErrorType": "MessageRejected"}
    return Response('{"message": "Refused by /_local/faults"}', 400, headers)
