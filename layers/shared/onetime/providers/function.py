"""Messages through the team's own Lambda function; examples/sms_gateway is one."""

import json
import re

from onetime.core import aws
from onetime.core.policy import Section
from onetime.core.settings import Settings
from onetime.providers.aws_receipts import receipt_for_error
from onetime.providers.port import Outcome, Receipt
from onetime.wording.message import Message


class Options(Section):
    arn: str


class Sender:
    def __init__(self, options: Options, stack: Settings) -> None:
        self._arn = options.arn
        self._client = aws.sending_client("lambda", options.arn.split(":")[3])

    def send(self, message: Message) -> Receipt:
        request = {"to": message.to.value, "country": message.to.country, "text": message.text}
        try:
            answer = self._client.invoke(FunctionName=self._arn, Payload=json.dumps(request))
            payload = answer["Payload"].read()
        except aws.AWS_ERRORS as error:
            return receipt_for_error(error)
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


def _if_shaped(value: object, pattern: str) -> str | None:
    return str(value) if value is not None and re.fullmatch(pattern, str(value)) else None
