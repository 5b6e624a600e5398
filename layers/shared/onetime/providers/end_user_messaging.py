"""SMS and calls through AWS End User Messaging."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from pydantic import Field

from onetime.core import aws
from onetime.core.channels import Channel
from onetime.core.clock import DAY
from onetime.providers.port import Context, ProviderOptions, Receipt, Region, receipt_of
from onetime.wording.message import Message

_LONGEST_LIFE = 3 * DAY


class Options(ProviderOptions):
    origination: str = Field("", pattern=r"^[A-Za-z0-9_:/+-]{0,256}$", examples=["+12025550100"])
    """The sending number, sender ID or pool, or its id or ARN. Required for voice calls."""
    region: Region | None = None
    configuration_set: str = ""
    india_entity_id: str = ""
    india_template_id: str = ""

    def obstacle(self, channel: Channel, country: str) -> str | None:
        lacks_number = channel is Channel.VOICE and not self.origination
        return "needs an `origination` to call from" if lacks_number else None


class Sender:
    def __init__(self, options: Options, context: Context) -> None:
        self._options, self._context = options, context
        self._region = options.region or context.stack.sms_region or context.stack.region
        self._client = aws.sending_client("pinpoint-sms-voice-v2", self._region, context.user_agent)

    def send(self, message: Message) -> Receipt:
        stack = self._context.stack
        # Delivery events may echo this. Only then can one be traced if the message's id was lost.
        context = {
            "onetime": stack.stack_name,
            "to": message.to.id(self._context.root),
            "country": message.to.country,
            "provider": self._context.name,
        }
        request = {
            "DestinationPhoneNumber": message.to.value,
            "OriginationIdentity": self._options.origination,
            "ConfigurationSetName": self._options.configuration_set,
            # By default, AWS would keep trying to deliver an expired code for three days.
            "TimeToLive": message.life and min(message.life, _LONGEST_LIFE),
            "Context": context,
        }
        if message.channel is Channel.VOICE:
            method, content = self._client.send_voice_message, _call(message)
        else:
            method, content = self._client.send_text_message, self._text(message)
        send = partial(method, **_without_blanks(request | content))
        return receipt_of(send, will_report=self._region == stack.region, by_id=True)

    def _text(self, message: Message) -> dict[str, Any]:
        india = {
            "IN_ENTITY_ID": self._options.india_entity_id,
            "IN_TEMPLATE_ID": self._options.india_template_id,
        }
        return {
            "MessageBody": message.text,
            "MessageType": "TRANSACTIONAL",
            "DestinationCountryParameters": message.to.country == "IN" and _without_blanks(india),
        }


def _call(message: Message) -> dict[str, Any]:
    return {
        "MessageBody": message.ssml,
        "MessageBodyTextType": "SSML",
        "VoiceId": message.voice.upper(),
    }


def _without_blanks(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
