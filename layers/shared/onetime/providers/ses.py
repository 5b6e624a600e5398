"""Mail through Amazon SES, from its brand's sender."""

from email.utils import formataddr
from functools import partial

from onetime.core import aws
from onetime.providers.port import Context, ProviderOptions, Receipt, Region, receipt_of
from onetime.wording.layouts import LOGO_ID
from onetime.wording.message import Message

_LOGO = {
    "FileName": "logo.png",
    "ContentType": "image/png",
    "ContentDisposition": "INLINE",
    "ContentId": LOGO_ID,
    "ContentTransferEncoding": "BASE64",  # SES's default is seven bits, which ruins an image.
}


class Options(ProviderOptions):
    region: Region | None = None


class Sender:
    def __init__(self, options: Options, context: Context) -> None:
        stack, region = context.stack, options.region or context.stack.region
        self._client = aws.sending_client("sesv2", region, context.user_agent)
        # The configuration set, which turns on SES's events, exists only in the stack's region.
        events = {"ConfigurationSetName": stack.mail_configuration}
        self._events = events if region == stack.region else {}

    def send(self, message: Message) -> Receipt:
        body = {"Text": _utf8(message.text), "Html": _utf8(message.html)}
        logo = {"Attachments": [{**_LOGO, "RawContent": message.logo}]} if message.logo else {}
        send_email = partial(
            self._client.send_email,
            FromEmailAddress=formataddr((message.sender_name, message.sender)),
            Destination={"ToAddresses": [message.to.value]},
            Content={"Simple": {"Subject": _utf8(message.subject), "Body": body, **logo}},
            **self._events,
        )
        return receipt_of(send_email, will_report=bool(self._events))


def _utf8(text: str) -> dict[str, str]:
    return {"Data": text, "Charset": "UTF-8"}
