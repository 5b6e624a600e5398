"""Codes by WhatsApp, through AWS End User Messaging Social and an authentication template."""

import json
from functools import partial

from pydantic import Field

from onetime.core import aws
from onetime.providers.port import Context, ProviderOptions, Receipt, Region, receipt_of
from onetime.wording.message import Message
from onetime.wording.texts import best_of


class Options(ProviderOptions):
    origination: str = Field(
        pattern=r"^(phone-number-id-|arn:\S+:phone-number-id/)[A-Za-z0-9]+$",
        examples=["phone-number-id-" + "0" * 32],
    )
    template: str = Field(pattern=r"^[a-z0-9_]{1,512}$", examples=["verification_code"])
    languages: list[str] = Field(["en"], min_length=1)
    """Meta's codes for the template's languages. The first is for readers of any other."""
    meta_api_version: str = Field("v23.0", pattern=r"^v[0-9]+\.[0-9]+$", examples=["v23.0"])
    region: Region | None = None


class Sender:
    def __init__(self, options: Options, context: Context) -> None:
        region = options.region or context.stack.region
        self._options, self._will_report = options, region == context.stack.region
        self._client = aws.sending_client("socialmessaging", region, context.user_agent)

    def send(self, message: Message) -> Receipt:
        languages, code = self._options.languages, [{"type": "text", "text": message.code}]
        language = best_of(languages, message.locales) or languages[0]
        template = {
            "name": self._options.template,
            "language": {"code": language},
            # Meta refuses an authentication template whose button does not get the code too.
            "components": [
                {"type": "body", "parameters": code},
                {"type": "button", "sub_type": "url", "index": "0", "parameters": code},
            ],
        }
        content = {
            "messaging_product": "whatsapp",
            "to": message.to.value,
            "type": "template",
            "template": template,
        }
        send = partial(
            self._client.send_whatsapp_message,
            originationPhoneNumberId=self._options.origination,
            message=json.dumps(content).encode(),
            metaApiVersion=self._options.meta_api_version,
        )
        return receipt_of(send, will_report=self._will_report, by_id=True)
