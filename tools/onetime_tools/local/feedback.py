"""What providers report about a message afterwards, in the shapes that they use."""

import base64
import gzip
import json
from typing import Any

from onetime.core.clock import moment
from onetime_tools.local.template import ACCOUNT, REGION

SPEND_LIMIT_RESPONSE = "No quota left for account"


def sms_log_line(message_id: str, to: str, at: int, failure: str | None = None) -> dict[str, Any]:
    return {
        "notification": {
            "messageId": message_id,
            "timestamp": f"{moment(at):%Y-%m-%d %H:%M:%S}.000",
        },
        "delivery": {
            "destination": to,
            "smsType": "Transactional",
            "providerResponse": failure or "Message has been accepted by phone",
        },
        "status": "FAILURE" if failure else "SUCCESS",
    }


def sms_logs_event(lines: list[Any], at: int) -> dict[str, Any]:
    logs = {
        "messageType": "DATA_MESSAGE",
        "logGroup": f"sns/{REGION}/{ACCOUNT}/DirectPublishToPhoneNumber",
        "logEvents": [{"timestamp": at * 1000, "message": json.dumps(line)} for line in lines],
    }
    packed = gzip.compress(json.dumps(logs).encode(), mtime=0)
    return {"awslogs": {"data": base64.b64encode(packed).decode()}}


def mail_event(message_id: str, to: str, at: int, kind: str = "Delivery") -> dict[str, Any]:
    timestamp = f"{moment(at):%Y-%m-%dT%H:%M:%S}.000Z"
    shapes: dict[str, tuple[str, dict[str, Any]]] = {
        "Delivery": ("Email Delivered", {"recipients": [to], "smtpResponse": "250 OK"}),
        "DeliveryDelay": ("Email Delivery Delayed", {"delayType": "MailboxFull"}),
        "Bounce": ("Email Bounced", {"bounceType": "Permanent", "bounceSubType": "General"}),
        "Complaint": ("Email Complaint Received", {"complainedRecipients": [{"emailAddress": to}]}),
    }
    title, details = shapes[kind]
    mail = {"messageId": message_id, "timestamp": timestamp, "destination": [to]}
    return {
        "source": "aws.ses",
        "detail-type": title,
        "account": ACCOUNT,
        "region": REGION,
        "detail": {
            "eventType": kind,
            "mail": mail,
            kind[0].lower() + kind[1:]: {"timestamp": timestamp, **details},
        },
    }


def phone_event(message_id: str, at: int, event_type: str) -> dict[str, Any]:
    """Like the samples in AWS's guide, this has neither the number nor the send's `Context`."""
    medium, _, status = event_type.partition("_")
    return {
        "source": "aws.sms-voice",
        "detail-type": f"{medium.title()} Message Delivery Status Updated",
        "account": ACCOUNT,
        "region": REGION,
        "detail": {
            "eventType": event_type,
            "eventTimestamp": at * 1000,
            "messageId": message_id,
            "messageRequestTimestamp": at * 1000,
            "messageStatus": status,
        },
    }


def whatsapp_event(message_id: str, at: int, status: str) -> dict[str, Any]:
    return {
        "source": "aws.social-messaging",
        "detail-type": f"WhatsApp Message {status}",
        "account": ACCOUNT,
        "region": REGION,
        "detail": {"messageId": message_id, "status": status.lower(), "eventTimestamp": str(at)},
    }


def http_event(path: str, body: str, headers: dict[str, str], **parameters: str) -> dict[str, Any]:
    """Make the event of a POST that has come through API Gateway."""
    return {
        "path": path,
        "httpMethod": "POST",
        "headers": headers,
        "pathParameters": parameters,
        "requestContext": {"identity": {"sourceIp": "192.0.2.200"}},
        "body": body,
    }
