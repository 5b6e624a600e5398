"""Mail through Amazon SES, from the stack's EmailSender."""

from email.utils import formataddr
from functools import partial

from onetime.core import aws
from onetime.providers.port import Context, ProviderOptions, Receipt, Region, receipt_of
from onetime.wording.message import Message


class Options(ProviderOptions):
    region: Region | None = None


class Sender:
    def __init__(self, options: Options, context: Context) -> None:
        stack, region = context.stack, options.region or context.stack.region
        self._client = aws.sending_client("sesv2", region, context.user_agent)
        self._from = formataddr((stack.app_name, stack.email_sender))
        # The configuration set, which turns on SES's events, exists only in the stack's region.
        events = {"ConfigurationSetName": stack.mail_configuration}
        self._events = events if region == stack.region else {}

    def send(self, message: Message) -> Receipt:
        body = {"Text": _utf8(message.text), "Html": _utf8(message.html)}
        send_email = partial(
            self._client.send_email,
            FromEmailAddress=self._from,
            Destination={"ToAddresses": [message.to.value]},
            Content={"Simple": {"Subject": _utf8(message.subject), "Body": body}},
            **self._events,
        )
        return receipt_of(send_email, will_report=bool(self._events))


def _utf8(text: str) -> dict[str, str]:
    return {"Data": text, "Charset": "UTF-8"}
