"""The parts of a team's accounts that the command reads and that emulators lack."""

import json
import logging
import re
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote

import phonenumbers
from werkzeug import Request, Response

from onetime.core import telemetry
from onetime.core.clock import Clock
from onetime.core.policy import Policy
from onetime.delivery.destinations import route_named
from onetime.providers import whatsapp
from onetime.providers.port import report_url
from onetime_tools.local.emulators import Emulator
from onetime_tools.local.stand_ins import (
    CREDENTIALS,
    Registered,
    is_solapi_user,
    is_twilio_user,
    json_response,
)

_LOG_PAGE, _MOST_LINES = 1000, 200_000
_NUMBER_ARN = "arn:aws:sms-voice:us-east-1:123456789012:phone-number/phone-local"
_AMERICAN_NUMBER = {
    "PhoneNumberArn": _NUMBER_ARN,
    "PhoneNumber": "+12025550199",
    "IsoCountryCode": "US",
    "Status": "ACTIVE",
    "NumberCapabilities": ["SMS"],
}
_FOR_SNS = {"Statement": [{"Effect": "Allow", "Principal": {"Service": "sns.amazonaws.com"}}]}


class LogGroup(logging.Handler):
    """The functions' log lines, dated by the stack's clock."""

    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self.setFormatter(telemetry.logger().registered_formatter)
        self._clock = clock
        self.events: deque[dict[str, Any]] = deque(maxlen=_MOST_LINES)
        self.unread: deque[dict[str, Any]] = deque(maxlen=_MOST_LINES)
        """Those that the group's subscription has yet to look at."""

    def emit(self, record: logging.LogRecord) -> None:
        event = {"timestamp": self._clock.now() * 1000, "message": self.format(record)}
        self.events.append(event)
        self.unread.append(event)


@dataclass
class Account:
    """Answers as an account with production access would, and passes on everything else."""

    emulator: Emulator
    logs: LogGroup
    audit_log: deque[dict[str, Any]] = field(default_factory=lambda: deque(maxlen=_MOST_LINES))
    audit_streams: set[str] = field(default_factory=set)
    sms_sandbox: bool = False
    sms_attributes: dict[str, str] = field(
        default_factory=lambda: {
            "MonthlySpendLimit": "1000",
            "DeliveryStatusIAMRole": "arn:aws:iam::123456789012:role/local",
        }
    )
    ses: dict[str, Any] = field(
        default_factory=lambda: {
            "ProductionAccessEnabled": True,
            "SendingEnabled": True,
            "SendQuota": {"Max24HourSend": 500_000, "MaxSendRate": 14, "SentLast24Hours": 0},
        }
    )
    verified_identities: tuple[str, ...] = ("example.com",)
    firewall_rules: list[Any] | None = None
    """None for no firewall."""
    concurrency: int = 1000
    numbers: list[dict[str, Any]] = field(default_factory=lambda: [dict(_AMERICAN_NUMBER)])
    sender_ids: list[dict[str, Any]] = field(default_factory=list)
    shared_with_sns: set[str] = field(default_factory=lambda: {_NUMBER_ARN})
    pools: list[dict[str, Any]] = field(default_factory=list)
    outside_senders: set[str] = field(default_factory=set)
    """The numbers that are registered with Twilio or SOLAPI."""
    functions: set[str] = field(default_factory=set)
    registered: Registered = field(default_factory=Registered)
    solapi_webhooks: list[str] = field(default_factory=list)
    messaging_tier: str = "PRODUCTION"
    spend_limits: dict[str, int] = field(default_factory=lambda: {"TEXT": 1000, "VOICE": 1000})
    """End User Messaging's, in dollars a month."""
    asked: Counter[str] = field(default_factory=Counter)
    """How often each operation has been called. End User Messaging allows one call a second."""

    def register_senders(self, policy: Policy, url: str) -> None:
        """Own whatever the policy sends from, as a team that had set its accounts up would."""
        for name, provider in policy.providers.items():
            origination = provider.get("origination", "")
            if provider["kind"] == "solapi":
                self.solapi_webhooks.append(report_url(url, name))
            if template := provider.get("kakao_template"):
                self.registered.kakao_templates[template] = provider.get("kakao_profile", "")
            if provider["kind"] == "function":
                self.functions.add(provider["arn"])
            elif provider["kind"] == "whatsapp":
                own = whatsapp.Options.model_validate(route_named(name, policy).options)
                self.registered.whatsapp_templates |= {
                    (origination, own.template, language) for language in own.languages
                }
            elif provider["kind"] in CREDENTIALS:
                self.outside_senders.add(origination.replace("-", ""))
            elif origination.startswith("+"):
                arn = f"{_NUMBER_ARN}-{len(self.numbers)}"
                country = phonenumbers.region_code_for_number(phonenumbers.parse(origination))
                its = {"PhoneNumberArn": arn, "PhoneNumber": origination, "IsoCountryCode": country}
                self.numbers.append(
                    _AMERICAN_NUMBER | its | {"NumberCapabilities": ["SMS", "VOICE"]}
                )
                self.shared_with_sns.add(arn)
            elif origination:
                self.pools.append(
                    {"PoolId": origination, "PoolArn": origination, "Status": "ACTIVE"}
                )

    def clear(self) -> None:
        """Empty the logs."""
        for lines in (self.logs.events, self.logs.unread, self.audit_log):
            lines.clear()

    def __call__(self, request: Request) -> Response:
        for service in (self._solapi, self._whatsapp, self._others, self._logging):
            if answer := service(request):
                return answer
        if request.mimetype == "application/x-www-form-urlencoded":
            action = dict(parse_qsl(request.get_data(as_text=True))).get("Action", "")
            if (result := self._sns(action)) is not None:
                xml = f"<Response><{action}Result>{result}</{action}Result></Response>"
                return Response(xml, content_type="text/xml")
        elif (document := self._json(request)) is not None:
            return json_response(document)
        return self.emulator(request)

    def _solapi(self, request: Request) -> Response | None:
        if not request.path.startswith(("/senderid/", "/webhook/", "/kakao/")):
            return None
        if not is_solapi_user(request):
            return json_response({"errorCode": "SignatureDoesNotMatch"}, 403)
        if request.path == "/senderid/v1/numbers/active":
            return json_response(sorted(self.outside_senders))
        if request.path == "/webhook/v1/outgoing":
            hook = {"eventId": "SINGLE-REPORT", "status": "ACTIVE"}
            return json_response({"webhookList": [hook | {"url": u} for u in self.solapi_webhooks]})
        if profile := self.registered.kakao_templates.get(request.path.rpartition("/")[2]):
            content = "인증번호는 #{code}입니다."
            return json_response({"status": "APPROVED", "channelId": profile, "content": content})
        return json_response({"errorCode": "TemplateNotFound"}, 404)

    def _whatsapp(self, request: Request) -> Response | None:
        """Each number is in a business account of its own, whose id ends in the number's."""
        if not request.path.startswith("/v1/whatsapp/"):
            return None
        number = request.args["id"].removeprefix("waba-")
        templates = [
            {
                "templateName": name,
                "templateLanguage": language,
                "templateStatus": "APPROVED",
                "templateCategory": "AUTHENTICATION",
            }
            for known, name, language in self.registered.whatsapp_templates
            if known == number
        ]
        if not templates:
            return Response("{}", 404, {"X-Amzn-ErrorType": "ResourceNotFoundException"})
        if request.path.endswith("/template/list"):
            return json_response({"templates": templates})
        return json_response({"linkedWhatsAppBusinessAccountId": f"waba-{number}"})

    def _others(self, request: Request) -> Response | None:
        if request.path.endswith("/IncomingPhoneNumbers.json"):
            owned = self.outside_senders & {request.args.get("PhoneNumber")}
            numbers = {"incoming_phone_numbers": [{"phone_number": number} for number in owned]}
            return json_response(numbers) if is_twilio_user(request) else Response(status=401)
        if named := re.fullmatch(r"/[\d-]+/functions/(.+)/configuration", unquote(request.path)):
            missing = Response("{}", 404, {"X-Amzn-ErrorType": "ResourceNotFoundException"})
            return json_response({"State": "Active"}) if named[1] in self.functions else missing
        return None

    def _logging(self, request: Request) -> Response | None:
        """moto would drop whatever is dated by a clock that has been moved."""
        operation = request.headers.get("X-Amz-Target", "").rpartition(".")[2]
        if operation not in ("CreateLogStream", "PutLogEvents"):
            return None
        asked = request.get_json(force=True)
        if (operation == "CreateLogStream") == (asked["logStreamName"] in self.audit_streams):
            fault = "AlreadyExists" if operation == "CreateLogStream" else "NotFound"
            return json_response({"__type": f"Resource{fault}Exception"}, 400)
        self.audit_streams.add(asked["logStreamName"])
        self.audit_log += asked.get("logEvents", [])
        return json_response({})

    def _sns(self, action: str) -> str | None:
        if action == "GetSMSSandboxAccountStatus":
            return f"<IsInSandbox>{str(self.sms_sandbox).lower()}</IsInSandbox>"
        if action == "GetSMSAttributes":
            pairs = self.sms_attributes.items()
            entries = (f"<entry><key>{k}</key><value>{v}</value></entry>" for k, v in pairs)
            return f"<attributes>{''.join(entries)}</attributes>"
        return None

    def _json(self, request: Request) -> Any:
        if request.path == "/v2/email/account":
            return self.ses
        if request.path.rstrip("/").endswith("/account-settings"):
            return {"AccountLimit": {"UnreservedConcurrentExecutions": self.concurrency}}
        if request.path.removeprefix("/v2/email/identities/") in self.verified_identities:
            return {"VerifiedForSendingStatus": True}
        operation = request.headers.get("X-Amz-Target", "").rpartition(".")[2]
        self.asked[operation] += 1
        return self._messaging(operation) or self._operation(operation, request)

    def _operation(self, operation: str, request: Request) -> Any:
        match operation:
            case "GetWebACLForResource":
                return (
                    {}
                    if self.firewall_rules is None
                    else {"WebACL": {"Rules": self.firewall_rules}}
                )
            case "GetResourcePolicy" if ":dynamodb:" not in request.get_data(as_text=True):
                shared = request.get_json(force=True)["ResourceArn"] in self.shared_with_sns
                return {"Policy": json.dumps(_FOR_SNS)} if shared else {}
            case "FilterLogEvents":
                return self._log_page(request.get_json(force=True))
        return None

    def _messaging(self, operation: str) -> Any:
        match operation:
            case "DescribePhoneNumbers":
                return {"PhoneNumbers": self.numbers}
            case "DescribePools":
                return {"Pools": self.pools}
            case "DescribeSenderIds":
                return {"SenderIds": self.sender_ids}
            case "DescribeAccountAttributes":
                return {
                    "AccountAttributes": [{"Name": "ACCOUNT_TIER", "Value": self.messaging_tier}]
                }
            case "DescribeSpendLimits":
                limits = [
                    {"Name": f"{name}_MESSAGE_MONTHLY_SPEND_LIMIT", "EnforcedLimit": dollars}
                    for name, dollars in self.spend_limits.items()
                ]
                return {"SpendLimits": limits}
        return None

    def _log_page(self, query: dict[str, Any]) -> dict[str, Any]:
        kept = self.audit_log if query["logGroupName"] == "AuditLog" else self.logs.events
        pattern = query.get("filterPattern", "")
        terms = [] if pattern.startswith("{") else pattern.replace('"', "").split()
        events = [
            event
            for event in list(kept)
            if event["timestamp"] >= query["startTime"]
            and all(t in event["message"] for t in terms)
        ]
        end = int(query.get("nextToken", 0)) + _LOG_PAGE
        more = {"nextToken": str(end)} if end < len(events) else {}
        return {"events": events[end - _LOG_PAGE : end], **more}
