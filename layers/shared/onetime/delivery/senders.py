"""SNS, SES and the team's own function, each telling accepted, refused and unknown apart."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.utils import formataddr

from botocore import exceptions

from onetime.core.aws import AWS_ERRORS, Client, error_name
from onetime.delivery.messages import Message, Outcome, Receipt, Sender

_NEVER_LEFT = (
    exceptions.ConnectTimeoutError,
    exceptions.EndpointConnectionError,
    exceptions.NoCredentialsError,
    exceptions.ParamValidationError,
    exceptions.ProxyConnectionError,
)


@dataclass(frozen=True)
class SnsSender:
    client: Client
    sender_id: str = ""
    origination_number: str = ""

    def send(self, message: Message) -> Receipt:
        attributes = {
            # The default, Promotional, takes cheaper and less reliable routes.
            "AWS.SNS.SMS.SMSType": "Transactional",
            "AWS.SNS.SMS.SenderID": self.sender_id,
            "AWS.MM.SMS.OriginationNumber": self.origination_number,
        }
        try:
            answer = self.client.publish(
                PhoneNumber=message.to.address,
                Message=message.text,
                MessageAttributes={
                    name: {"DataType": "String", "StringValue": value}
                    for name, value in attributes.items()
                    if value
                },
            )
        except AWS_ERRORS as error:
            return _failure(error)
        return _accepted(answer)


@dataclass(frozen=True)
class SesSender:
    client: Client
    address: str
    name: str
    configuration_set: str

    def send(self, message: Message) -> Receipt:
        def utf8(text: str) -> dict[str, str]:
            return {"Data": text, "Charset": "UTF-8"}

        body = {"Text": utf8(message.text), "Html": utf8(message.html)}
        try:
            answer = self.client.send_email(
                FromEmailAddress=formataddr((self.name, self.address)),
                ConfigurationSetName=self.configuration_set,
                Destination={"ToAddresses": [message.to.address]},
                Content={"Simple": {"Subject": utf8(message.subject), "Body": body}},
            )
        except AWS_ERRORS as error:
            return _failure(error)
        return _accepted(answer)


@dataclass(frozen=True)
class FunctionSender:
    """Sends SMS through the team's own Lambda function; examples/sms_gateway is one."""

    client: Client
    function: str

    def send(self, message: Message) -> Receipt:
        request = {"to": message.to.address, "country": message.to.country, "text": message.text}
        try:
            answer = self.client.invoke(FunctionName=self.function, Payload=json.dumps(request))
            payload = answer["Payload"].read()
        except AWS_ERRORS as error:
            return _failure(error)
        try:
            verdict = json.loads(payload)
            outcome = Outcome(verdict["outcome"])
        except (ValueError, LookupError, TypeError):
            # A crash or a timeout can come after the gateway has taken the message.
            return Receipt(Outcome.UNKNOWN, reason="no_verdict")
        return Receipt(
            outcome,
            provider_id=_if_shaped(verdict.get("id"), r"[\w.:-]{1,128}"),
            # Free text from a gateway tends to quote the number, and this goes to the logs.
            reason=_if_shaped(verdict.get("reason"), r"[A-Za-z_]{1,40}[0-9]{0,3}"),
        )


@dataclass(frozen=True)
class SenderByChannel:
    """Builds a channel's sender on first use, so an SMS never pays for the SES client."""

    factories: Mapping[str, Callable[[], Sender]]

    def send(self, message: Message) -> Receipt:
        return self.factories[message.to.channel]().send(message)


def _accepted(answer: Mapping[str, str]) -> Receipt:
    return Receipt(Outcome.ACCEPTED, provider_id=answer.get("MessageId"))


def _failure(error: Exception) -> Receipt:
    """Only a 4xx answer, or a request that never left, proves that nothing was sent."""
    reason = error_name(error)
    if isinstance(error, _NEVER_LEFT):
        return Receipt(Outcome.REFUSED, reason=reason, passing=True)
    if isinstance(error, exceptions.ClientError):
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        if 400 <= status < 500:
            throttled = status == 429 or reason.startswith("Throttl")
            return Receipt(Outcome.REFUSED, reason=reason, passing=throttled)
    return Receipt(Outcome.UNKNOWN, reason=reason)


def _if_shaped(value: object, pattern: str) -> str | None:
    return str(value) if value is not None and re.fullmatch(pattern, str(value)) else None
