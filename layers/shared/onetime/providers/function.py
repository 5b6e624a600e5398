"""Any channel through the team's own Lambda function; examples/sms_gateway is one."""

import base64
import json

from pydantic import Field

from onetime.core import aws
from onetime.providers.port import (
    PROVIDER_ID,
    REASON,
    THROTTLED,
    Context,
    Outcome,
    ProviderOptions,
    Receipt,
    if_shaped,
    receipt_for_error,
)
from onetime.wording.message import Message

_PARTS = "kind brand channel locale text subject html sender sender_name ssml code link about"


class Options(ProviderOptions):
    arn: str = Field(
        pattern=r"^arn:[a-z-]+:lambda:[a-z0-9-]+:[0-9]{12}:function:.+$",
        examples=["arn:aws:lambda:us-east-1:123456789012:function:gateway"],
    )


class Sender:
    def __init__(self, options: Options, context: Context) -> None:
        self._arn = options.arn
        self._client = aws.sending_client("lambda", options.arn.split(":")[3], context.user_agent)

    def send(self, message: Message) -> Receipt:
        request = {"to": message.to.value, "country": message.to.country}
        request |= {part: value for part in _PARTS.split() if (value := getattr(message, part))}
        request |= {"logo": base64.b64encode(message.logo).decode()} if message.logo else {}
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
        reason = if_shaped(verdict.get("reason"), REASON)
        reason = THROTTLED if reason == "http_429" else reason
        return Receipt(
            outcome,
            provider_id=if_shaped(verdict.get("id"), PROVIDER_ID),
            reason=reason,
            retryable=outcome is Outcome.REFUSED and reason == THROTTLED,
            reports_by_id=True,
        )
