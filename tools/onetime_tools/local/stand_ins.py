"""Each kind of provider's side of the wire: its requests, its answers and its later reports."""

import base64
import hmac
import json
import re
import uuid
from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass, field
from email.header import decode_header, make_header
from typing import Any, ClassVar
from urllib.parse import parse_qsl, unquote, urlencode
from xml.etree import ElementTree

from werkzeug import Request, Response

from onetime.core.clock import DAY, Clock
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
TWILIO_API_KEY = "SK" + "0" * 32, "local-key-secret"
_REFUSED = "Refused by /_local/faults"


@dataclass
class Registered:
    """What the team has set up with its providers."""

    api_key: str = ""
    """The key with which the team's own function reports."""
    whatsapp_templates: set[tuple[str, str, str]] = field(default_factory=set)
    """The number's id, the name and the language of each approved one."""
    kakao_templates: dict[str, str] = field(default_factory=dict)
    """Maps each approved one's id to its channel's."""
    solapi_key_is_limited: bool = False
    """If true, the key works only from the operator's own address, and so from no function."""


class StandIn(ABC):
    kind: ClassVar[str]

    def __init__(self, registered: Registered, clock: Clock) -> None:
        self.registered, self._clock = registered, clock
        self._times: dict[str, list[int]] = defaultdict(list)
        self.sent: dict[str, Any] = {}
        """What the provider says of each message when it is asked, by id."""

    def clear(self) -> None:
        self._times.clear()
        self.sent.clear()

    @abstractmethod
    def read(self, request: Request) -> Sent | None:
        """Return the message, if this is a request to send one through this kind of provider."""

    @abstractmethod
    def accept(self, request: Request, emulator: Emulator) -> Response: ...

    @abstractmethod
    def refuse(self, *, opted_out: bool) -> Response: ...

    def throttle(self) -> Response:
        return Response("{}", 429, {"X-Amzn-ErrorType": "TooManyRequestsException"})

    def has_accepted(self, answer: Response) -> bool:
        return answer.status_code < 300

    def answer(self, request: Request) -> Response | None:
        """Answer a request that sends nothing, if it is one for this kind of provider."""
        return None

    def drops_opt_outs(self, request: Request) -> bool:
        """Say whether it accepts a message to someone who has opted out, and reports that later."""
        return True

    def arriving(self, request: Request, sent: Sent, fault: str) -> Sent | None:
        """Return what the person gets of an accepted message."""
        return None if fault in ("drop", "opt_out") else sent

    @abstractmethod
    def report(
        self, request: Request, sent: Sent, answer: Response, at: int, fault: str
    ) -> Report | None: ...

    def is_over(self, quota: str, most: int, seconds: int) -> bool:
        """Count a use of one of the provider's quotas, unless it has had its `most` already."""
        now = self._clock.now()
        recent = [at for at in self._times[quota] if at > now - seconds]
        self._times[quota] = [*recent, now][:most]
        return len(recent) >= most


class Sns(StandIn):
    kind = "sns"

    def read(self, request: Request) -> Sent | None:
        form = _form(request)
        if form.get("Action") != "Publish" or "PhoneNumber" not in form:
            return None
        attributes = {
            name: form[field.replace(".Name", ".Value.StringValue")]
            for field, name in form.items()
            if field.endswith(".Name")
        }
        sender = attributes.get(
            "AWS.MM.SMS.OriginationNumber", attributes.get("AWS.SNS.SMS.SenderID")
        )
        return {
            "channel": "sms",
            "to": form["PhoneNumber"],
            "from": sender,
            "text": form["Message"],
        }

    def accept(self, request: Request, emulator: Emulator) -> Response:
        return emulator(request)

    def refuse(self, *, opted_out: bool) -> Response:
        error = f"<Type>Sender</Type><Code>InvalidParameter</Code><Message>{_REFUSED}</Message>"
        return Response(f"<ErrorResponse><Error>{error}</Error></ErrorResponse>", 400)

    def throttle(self) -> Response:
        error = "<Type>Sender</Type><Code>Throttling</Code>"
        return Response(f"<ErrorResponse><Error>{error}</Error></ErrorResponse>", 400)

    def report(self, request: Request, sent: Sent, answer: Response, at: int, fault: str) -> Report:
        failures = {"drop": feedback.SPEND_LIMIT_RESPONSE, "opt_out": "Phone number is opted out"}
        line = feedback.sms_log_line(_message_id(answer), sent["to"], at, failures.get(fault))
        return "record_sms_feedback", feedback.sms_logs_event([line], at)


class Ses(StandIn):
    kind = "ses"

    def read(self, request: Request) -> Sent | None:
        if request.path != "/v2/email/outbound-emails":
            return None
        mail = request.get_json(force=True)
        content = mail["Content"]["Simple"]
        images = {
            attached["ContentId"]: attached["RawContent"]
            for attached in content.get("Attachments", [])
            if attached.get("ContentTransferEncoding") == "BASE64"  # The default ruins an image.
        }
        return {
            "channel": "email",
            "to": mail["Destination"]["ToAddresses"][0],
            "text": content["Body"]["Text"]["Data"],
            "subject": content["Subject"]["Data"],
            "from": str(make_header(decode_header(mail["FromEmailAddress"]))),
            "html": _with_images(content["Body"]["Html"]["Data"], images),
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
        sender = asked.get("OriginationIdentity")
        if target.endswith("SendTextMessage"):
            return {"channel": "sms", "to": to, "from": sender, "text": body}
        speech = ElementTree.fromstring(body)  # noqa: S314 - It comes from our own functions.
        return {
            "channel": "voice",
            "to": to,
            "from": sender,
            "text": " ".join(" ".join(speech.itertext()).split()),
            "ssml": body,
        }

    def accept(self, request: Request, emulator: Emulator) -> Response:
        asked = request.get_json(force=True)
        if "VoiceId" in asked and self.is_over(asked["DestinationPhoneNumber"], 5, DAY):
            error = {"__type": "ServiceQuotaExceededException", "Message": _REFUSED}
            return json_response(error | {"Reason": "DAILY_DESTINATION_CALL_LIMIT"}, 400)
        return json_response({"MessageId": str(uuid.uuid4())})

    def refuse(self, *, opted_out: bool) -> Response:
        reason = (
            "DESTINATION_PHONE_NUMBER_OPTED_OUT" if opted_out else "NO_ORIGINATION_IDENTITIES_FOUND"
        )
        return json_response(
            {"__type": "ConflictException", "Message": _REFUSED, "Reason": reason}, 400
        )

    def throttle(self) -> Response:
        return json_response({"__type": "ThrottlingException", "Message": "Rate exceeded"}, 400)

    def drops_opt_outs(self, request: Request) -> bool:
        return False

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
        event_type = failed if fault == "drop" else arrived
        return "record_phone_feedback", feedback.phone_event(_message_id(answer), at, event_type)


class Whatsapp(StandIn):
    """AWS only queues a message. Whatever Meta then objects to comes back as an event."""

    kind = "whatsapp"

    def read(self, request: Request) -> Sent | None:
        if request.path != "/v1/whatsapp/send":
            return None
        content = self._content(request)
        code = content["template"]["components"][0]["parameters"][0]["text"]
        text = f"{code} is your verification code."
        return {"channel": "whatsapp", "to": "+" + content["to"].lstrip("+"), "text": text}

    def accept(self, request: Request, emulator: Emulator) -> Response:
        number = request.get_json(force=True)["originationPhoneNumberId"]
        if all(number != known for known, *_ in self.registered.whatsapp_templates):
            return Response("{}", 404, {"X-Amzn-ErrorType": "ResourceNotFoundException"})
        return json_response({"messageId": str(uuid.uuid4())})

    def refuse(self, *, opted_out: bool) -> Response:
        return Response("{}", 400, {"X-Amzn-ErrorType": "InvalidParametersException"})

    def throttle(self) -> Response:
        return Response("{}", 429, {"X-Amzn-ErrorType": "ThrottledRequestException"})

    def arriving(self, request: Request, sent: Sent, fault: str) -> Sent | None:
        return sent if self._status(request, fault) == "Delivered" else None

    def report(
        self, request: Request, sent: Sent, answer: Response, at: int, fault: str
    ) -> Report | None:
        if f"/{REGION}/" not in request.headers["Authorization"]:
            return None
        message_id, status = answer.get_json()["messageId"], self._status(request, fault)
        return "record_phone_feedback", feedback.whatsapp_event(message_id, at, status)

    def _status(self, request: Request, fault: str) -> str:
        template = self._content(request)["template"]
        number = request.get_json(force=True)["originationPhoneNumberId"]
        named = number, template["name"], template["language"]["code"]
        has_button = any(part.get("sub_type") == "url" for part in template["components"])
        if named not in self.registered.whatsapp_templates or not has_button:
            return "Handover Failed"
        failures = {"drop": "Failed", "opt_out": "Failed", "no_app": "Undeliverable"}
        return failures.get(fault, "Delivered")

    def _content(self, request: Request) -> Any:
        return json.loads(base64.b64decode(request.get_json(force=True)["message"]))


class Function(StandIn):
    kind = "function"

    def read(self, request: Request) -> Sent | None:
        if not re.fullmatch(r"/[\d-]+/functions/.+/invocations", unquote(request.path)):
            return None
        asked = request.get_json(force=True)
        sent = {part: asked.get(part) for part in ("channel", "to", "text", "subject", "ssml")}
        if "html" in asked:
            sent["html"] = _with_images(asked["html"], {"logo": asked.get("logo", "")})
        if "sender" in asked:
            sent["from"] = f"{asked['sender_name']} <{asked['sender']}>"
        return sent

    def accept(self, request: Request, emulator: Emulator) -> Response:
        return json_response({"outcome": "accepted", "id": str(uuid.uuid4())})

    def refuse(self, *, opted_out: bool) -> Response:
        return json_response(
            {"outcome": "refused", "reason": "opted_out" if opted_out else "local_fault"}
        )

    def throttle(self) -> Response:
        return json_response({"outcome": "refused", "reason": "throttled"})

    def drops_opt_outs(self, request: Request) -> bool:
        return False

    def report(self, request: Request, sent: Sent, answer: Response, at: int, fault: str) -> Report:
        failure = {"outcome": "failed", "reason": "unreachable"} if fault == "drop" else {}
        body = json.dumps({"id": answer.get_json()["id"], "outcome": "delivered"} | failure)
        headers = {"Authorization": f"Bearer {self.registered.api_key}"}
        return "report_delivery", feedback.http_event("/v1/admin/delivery-reports", body, headers)


class Twilio(StandIn):
    kind = "twilio"

    def read(self, request: Request) -> Sent | None:
        if not re.fullmatch(r"/2010-04-01/Accounts/\w+/Messages\.json", request.path):
            return None
        form = _form(request)
        return {"channel": "sms", "to": form["To"], "from": form.get("From"), "text": form["Body"]}

    def accept(self, request: Request, emulator: Emulator) -> Response:
        if not is_twilio_user(request):
            return json_response({"code": 20003, "message": "Authenticate", "status": 401}, 401)
        return json_response({"sid": f"SM{uuid.uuid4().hex}", "status": "queued"}, 201)

    def refuse(self, *, opted_out: bool) -> Response:
        code = 21610 if opted_out else 21408
        return json_response({"code": code, "message": _REFUSED, "status": 400}, 400)

    def answer(self, request: Request) -> Response | None:
        if not (
            asked := re.fullmatch(r"/2010-04-01/Accounts/\w+/Messages/(\w+)\.json", request.path)
        ):
            return None
        if not is_twilio_user(request):
            return json_response({"code": 20003, "status": 401}, 401)
        known = self.sent.get(asked[1])
        return json_response(known or {"code": 20404, "status": 404}, 200 if known else 404)

    def drops_opt_outs(self, request: Request) -> bool:
        return "MessagingServiceSid" in _form(request)

    def report(
        self, request: Request, sent: Sent, answer: Response, at: int, fault: str
    ) -> Report | None:
        failures = {"drop": ("undelivered", 30003), "opt_out": ("failed", 21610)}
        sid, (status, code) = answer.get_json()["sid"], failures.get(fault, ("delivered", None))
        self.sent[sid] = {"sid": sid, "status": status, "error_code": code}
        if not (url := _form(request).get("StatusCallback")):
            return None
        form = {"MessageSid": sid, "MessageStatus": status, "To": sent["to"]}
        form |= {"ErrorCode": str(code)} if code else {}
        signed = url + "".join(name + value for name, value in sorted(form.items()))
        digest = hmac.digest(CREDENTIALS["twilio"]["auth_token"].encode(), signed.encode(), "sha1")
        headers = {"X-Twilio-Signature": base64.b64encode(digest).decode()}
        return _callback(url.rpartition("/")[2], urlencode(form), headers)


class Solapi(StandIn):
    kind = "solapi"

    def __init__(self, registered: Registered, clock: Clock) -> None:
        super().__init__(registered, clock)
        self._signatures: set[str] = set()

    def read(self, request: Request) -> Sent | None:
        if request.path != "/messages/v4/send-many/detail":
            return None
        message = self._message(request)
        to = f"+{message['country']}{message['to'][1:]}"
        if kakao := message.get("kakaoOptions"):
            text = f"인증번호는 {kakao['variables'].get('#{code}')}입니다."
            return {"channel": "alimtalk", "to": to, "text": text}
        return {"channel": "sms", "to": to, "from": message["from"], "text": message["text"]}

    def accept(self, request: Request, emulator: Emulator) -> Response:
        if refusal := self._refusal_of_the_key(request):
            return refusal
        if code := self._fault_in(self._message(request)):
            return self._failed(code)
        queued = {"messageId": f"M4V{uuid.uuid4().hex.upper()}", "statusCode": "2000"}
        return json_response({"failedMessageList": [], "messageList": [queued]})

    def refuse(self, *, opted_out: bool) -> Response:
        return self._failed("1061" if opted_out else "1000")

    def has_accepted(self, answer: Response) -> bool:
        return bool(answer.get_json().get("messageList"))

    def answer(self, request: Request) -> Response | None:
        if request.path == "/senderid/v1/numbers/active":
            return self._refusal_of_the_key(request)  # Otherwise the account answers.
        if request.path != "/messages/v4/list-old":
            return None
        if self.is_over("questions", 20, 5):
            return json_response({"errorCode": "TooManyRequests"}, 429)
        found = {name: sms for name, sms in self.sent.items() if name == request.args["messageId"]}
        return self._refusal_of_the_key(request) or json_response({"messageList": found})

    def drops_opt_outs(self, request: Request) -> bool:
        return "kakaoOptions" in self._message(request)  # Only its fallback meets the opt-out.

    def arriving(self, request: Request, sent: Sent, fault: str) -> Sent | None:
        if self._status_code(request, fault) != "4000":
            return None
        return sent | {"channel": "sms"} if fault == "no_app" else sent

    def report(self, request: Request, sent: Sent, answer: Response, at: int, fault: str) -> Report:
        message_id = answer.get_json()["messageList"][0]["messageId"]
        said = {"messageId": message_id, "statusCode": self._status_code(request, fault)}
        self.sent[message_id] = self._message(request) | said
        return _callback(provider_named_in(request) or self.kind, json.dumps([{"data": said}]), {})

    def _status_code(self, request: Request, fault: str) -> str:
        has_no_fallback = self._message(request).get("kakaoOptions", {}).get("disableSms")
        if has_no_fallback and fault in ("drop", "opt_out", "no_app"):
            return "3104"
        return {"drop": "3043", "opt_out": "2061"}.get(fault, "4000")

    def _fault_in(self, message: Any) -> str | None:
        if kakao := message.get("kakaoOptions"):
            if self.registered.kakao_templates.get(kakao["templateId"]) != kakao["pfId"]:
                return "1042"
            return None if kakao["variables"].keys() == {"#{code}"} else "1043"
        sizes = [len(character.encode("euc_kr", "ignore")) for character in message["text"]]
        if not set(sizes) <= {1, 2}:
            return "1029"
        return "1031" if sum(sizes) > (2000 if message["autoTypeDetect"] else 90) else None

    def _refusal_of_the_key(self, request: Request) -> Response | None:
        signature = request.headers.get("Authorization", "")
        is_repeat = signature in self._signatures
        self._signatures.add(signature)
        if is_repeat or not is_solapi_user(request):
            error = "DuplicatedSignature" if is_repeat else "SignatureDoesNotMatch"
        elif self.registered.solapi_key_is_limited and provider_named_in(request):
            error = "Forbidden"
        else:
            return None
        return json_response({"errorCode": error, "errorMessage": _REFUSED}, 403)

    def _failed(self, code: str) -> Response:
        failure = {"statusCode": code, "statusMessage": _REFUSED}
        return json_response({"failedMessageList": [failure], "messageList": []})

    def _message(self, request: Request) -> Any:
        (message,) = request.get_json(force=True)["messages"]
        return message


STAND_INS: list[type[StandIn]] = [Sns, Ses, EndUserMessaging, Whatsapp, Function, Twilio, Solapi]


def provider_named_in(request: Request) -> str | None:
    """Read the provider's name off a function's request. The command's requests have none."""
    named = re.search(r"onetime-provider/([\w-]+)", request.user_agent.string)
    return named[1] if named else None


def _callback(provider: str, body: str, headers: dict[str, str]) -> Report:
    event = feedback.http_event(f"/v1/reports/{provider}", body, headers, provider=provider)
    return "receive_reports", event


def is_twilio_user(request: Request) -> bool:
    given = request.authorization
    accepted = tuple(CREDENTIALS["twilio"].values()), TWILIO_API_KEY
    return bool(given and (given.username, given.password) in accepted)


def is_solapi_user(request: Request) -> bool:
    given = defaultdict(str, re.findall(r"(\w+)=([^,]+)", request.headers.get("Authorization", "")))
    key, secret = CREDENTIALS["solapi"].values()
    signature = hmac.digest(secret.encode(), (given["Date"] + given["salt"]).encode(), "sha256")
    return (given["ApiKey"], given["signature"]) == (key, signature.hex())


def _with_images(html: str, images: dict[str, str]) -> str:
    """Put a mail's attached images into its HTML, as a mail program does to show it."""
    for content_id, encoded in images.items():
        html = re.sub(rf"(?<=[\"'=(])cid:{content_id}\b", f"data:image/png;base64,{encoded}", html)
    return html


def _form(request: Request) -> dict[str, str]:
    is_form = request.mimetype == "application/x-www-form-urlencoded"
    return dict(parse_qsl(request.get_data(as_text=True))) if is_form else {}


def json_response(answer: object, status: int = 200) -> Response:
    return Response(json.dumps(answer), status, content_type="application/json")


def _message_id(answer: Response) -> str:
    return str(re.findall(r'MessageId(?:>|": ?")([\w@.-]+)', answer.get_data(as_text=True))[0])
