"""Each kind of provider's side of the wire: its requests, its answers and its later reports."""

import hmac
import json
import re
import uuid
from abc import ABC, abstractmethod
from collections import defaultdict
from typing import Any, ClassVar
from urllib.parse import parse_qsl, unquote
from xml.etree import ElementTree

from werkzeug import Request, Response

from onetime_tools.local import feedback
from onetime_tools.local.emulators import Emulator
from onetime_tools.local.template import REGION

Sent = dict[str, Any]
"""A message as the provider understood it."""
Report = tuple[str, dict[str, Any]]
"""The operation that it is for, and the event."""

CREDENTIALS: dict[str, dict[str, str]] = {
    "twilio": {"account_sid": "AC" + "0" * 32, "auth_token": "local-auth-token"},
    "solapi": {"api_key": "LOCALKEY", "api_secret": "local-api-secret"},
}
_REFUSED = "Refused by /_local/faults"


class StandIn(ABC):
    kind: ClassVar[str]
    drops_opt_outs: ClassVar[bool] = False
    """It accepts a message to someone who has opted out, and only reports that later."""

    @abstractmethod
    def read(self, request: Request) -> Sent | None:
        """Return the message, if this is a request to send one through this kind of provider."""

    @abstractmethod
    def accept(self, request: Request, emulator: Emulator) -> Response: ...

    @abstractmethod
    def refuse(self, *, opted_out: bool) -> Response: ...

    def report(
        self, request: Request, sent: Sent, answer: Response, at: int, fault: str
    ) -> Report | None:
        return None


class Sns(StandIn):
    kind, drops_opt_outs = "sns", True

    def read(self, request: Request) -> Sent | None:
        form = _form(request)
        if form.get("Action") != "Publish" or "PhoneNumber" not in form:
            return None
        return {"channel": "sms", "to": form["PhoneNumber"], "text": form["Message"]}

    def accept(self, request: Request, emulator: Emulator) -> Response:
        return emulator(request)

    def refuse(self, *, opted_out: bool) -> Response:
        error = f"<Type>Sender</Type><Code>InvalidParameter</Code><Message>{_REFUSED}</Message>"
        return Response(f"<ErrorResponse><Error>{error}</Error></ErrorResponse>", 400)

    def report(self, request: Request, sent: Sent, answer: Response, at: int, fault: str) -> Report:
        failures = {"drop": feedback.SPEND_LIMIT_RESPONSE, "opt_out": "Phone number is opted out"}
        line = feedback.sms_log_line(_message_id(answer), sent["to"], at, failures.get(fault))
        return "record_sms_feedback", feedback.sms_logs_event([line], at)


class Ses(StandIn):
    kind, drops_opt_outs = "ses", True

    def read(self, request: Request) -> Sent | None:
        if request.path != "/v2/email/outbound-emails":
            return None
        mail = request.get_json(force=True)
        content = mail["Content"]["Simple"]
        return {
            "channel": "email",
            "to": mail["Destination"]["ToAddresses"][0],
            "text": content["Body"]["Text"]["Data"],
            "subject": content["Subject"]["Data"],
            "html": content["Body"]["Html"]["Data"],
        }

    def accept(self, request: Request, emulator: Emulator) -> Response:
        has_events = "ConfigurationSetName" in request.get_json(force=True)
        # Only the stack's own region is set up in the emulator.
        return emulator(request) if has_events else json_response({"MessageId": str(uuid.uuid4())})

    def refuse(self, *, opted_out: bool) -> Response:
        return Response(
            json.dumps({"message": _REFUSED}), 400, {"X-Amzn-ErrorType": "MessageRejected"}
        )

    def report(
        self, request: Request, sent: Sent, answer: Response, at: int, fault: str
    ) -> Report | None:
        if "ConfigurationSetName" not in request.get_json(force=True):
            return None
        kind = "Bounce" if fault in ("drop", "opt_out") else "Delivery"
        return "record_mail_feedback", feedback.mail_event(
            _message_id(answer), sent["to"], at, kind
        )


class EndUserMessaging(StandIn):
    kind = "end_user_messaging"

    def read(self, request: Request) -> Sent | None:
        target = request.headers.get("X-Amz-Target", "")
        if not target.startswith("PinpointSMSVoiceV2.Send"):
            return None
        asked = request.get_json(force=True)
        to, body = asked["DestinationPhoneNumber"], asked["MessageBody"]
        if target.endswith("SendTextMessage"):
            return {"channel": "sms", "to": to, "text": body}
        speech = ElementTree.fromstring(body)  # noqa: S314 - It comes from our own functions.
        return {
            "channel": "voice",
            "to": to,
            "text": " ".join(" ".join(speech.itertext()).split()),
            "ssml": body,
        }

    def accept(self, request: Request, emulator: Emulator) -> Response:
        return json_response({"MessageId": str(uuid.uuid4())})

    def refuse(self, *, opted_out: bool) -> Response:
        reason = (
            "DESTINATION_PHONE_NUMBER_OPTED_OUT" if opted_out else "NO_ORIGINATION_IDENTITIES_FOUND"
        )
        return json_response(
            {"__type": "ConflictException", "Message": _REFUSED, "Reason": reason}, 400
        )

    def report(
        self, request: Request, sent: Sent, answer: Response, at: int, fault: str
    ) -> Report | None:
        if f"/{REGION}/" not in request.headers["Authorization"]:  # Its events stay in its region.
            return None
        arrived, failed = (
            ("VOICE_COMPLETED", "VOICE_NO_ANSWER")
            if sent["channel"] == "voice"
            else ("TEXT_DELIVERED", "TEXT_UNREACHABLE")
        )
        context = request.get_json(force=True).get("Context", {})
        event = feedback.phone_event(
            _message_id(answer), context, at, failed if fault == "drop" else arrived
        )
        return "record_phone_feedback", event


class Function(StandIn):
    kind = "function"

    def read(self, request: Request) -> Sent | None:
        if not re.fullmatch(r"/[\d-]+/functions/.+/invocations", unquote(request.path)):
            return None
        asked = request.get_json(force=True)
        return {
            part: asked.get(part) for part in ("channel", "to", "text", "subject", "html", "ssml")
        }

    def accept(self, request: Request, emulator: Emulator) -> Response:
        return json_response({"outcome": "accepted", "id": str(uuid.uuid4())})

    def refuse(self, *, opted_out: bool) -> Response:
        return json_response(
            {"outcome": "refused", "reason": "opted_out" if opted_out else "local_fault"}
        )


class Twilio(StandIn):
    kind = "twilio"

    def read(self, request: Request) -> Sent | None:
        if not re.fullmatch(r"/2010-04-01/Accounts/\w+/Messages\.json", request.path):
            return None
        form = _form(request)
        return {"channel": "sms", "to": form["To"], "text": form["Body"]}

    def accept(self, request: Request, emulator: Emulator) -> Response:
        if not is_twilio_user(request):
            return json_response({"code": 20003, "message": "Authenticate", "status": 401}, 401)
        return json_response({"sid": f"SM{uuid.uuid4().hex}", "status": "queued"}, 201)

    def refuse(self, *, opted_out: bool) -> Response:
        code = 21610 if opted_out else 21408
        return json_response({"code": code, "message": _REFUSED, "status": 400}, 400)


class Solapi(StandIn):
    kind = "solapi"

    def read(self, request: Request) -> Sent | None:
        if request.path != "/messages/v4/send-many/detail":
            return None
        (sms,) = request.get_json(force=True)["messages"]
        return {"channel": "sms", "to": f"+{sms['country']}{sms['to'][1:]}", "text": sms["text"]}

    def accept(self, request: Request, emulator: Emulator) -> Response:
        if not is_solapi_user(request):
            return json_response(
                {"errorCode": "SignatureDoesNotMatch", "errorMessage": _REFUSED}, 403
            )
        queued = {"messageId": f"M4V{uuid.uuid4().hex.upper()}", "statusCode": "2000"}
        return json_response({"failedMessageList": [], "messageList": [queued]})

    def refuse(self, *, opted_out: bool) -> Response:
        failure = {"statusCode": "1000", "statusMessage": "수신거부" if opted_out else _REFUSED}
        return json_response({"failedMessageList": [failure], "messageList": []})


STAND_INS = [Sns(), Ses(), EndUserMessaging(), Function(), Twilio(), Solapi()]


def is_twilio_user(request: Request) -> bool:
    given = request.authorization
    return bool(given and [given.username, given.password] == list(CREDENTIALS["twilio"].values()))


def is_solapi_user(request: Request) -> bool:
    given = defaultdict(str, re.findall(r"(\w+)=([^,]+)", request.headers.get("Authorization", "")))
    key, secret = CREDENTIALS["solapi"].values()
    signature = hmac.digest(secret.encode(), (given["Date"] + given["salt"]).encode(), "sha256")
    return (given["ApiKey"], given["signature"]) == (key, signature.hex())


def _form(request: Request) -> dict[str, str]:
    is_form = request.mimetype == "application/x-www-form-urlencoded"
    return dict(parse_qsl(request.get_data(as_text=True))) if is_form else {}


def json_response(answer: object, status: int = 200) -> Response:
    return Response(json.dumps(answer), status, content_type="application/json")


def _message_id(answer: Response) -> str:
    return str(re.findall(r'MessageId(?:>|": ?")([\w@.-]+)', answer.get_data(as_text=True))[0])
