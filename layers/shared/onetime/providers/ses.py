"""Mail through Amazon SES."""

from email.utils import formataddr

from onetime.core import aws
from onetime.core.policy import Section
from onetime.core.settings import Settings
from onetime.providers.aws_receipts import receipt_for_answer, receipt_for_error
from onetime.providers.port import Receipt
from onetime.wording.message import Message


class Options(Section):
    pass


class Sender:
    def __init__(self, options: Options, stack: Settings) -> None:
        self._client = aws.sending_client("sesv2")
        self._from = formataddr((stack.app_name, stack.email_sender))
        self._configuration_set = stack.mail_configuration

    def send(self, message: Message) -> Receipt:
        body = {"Text": _utf8(message.text), "Html": _utf8(message.html)}
        try:
            answer = self._client.send_email(
                FromEmailAddress=self._from,
                ConfigurationSetName=self._configuration_set,
                Destination={"ToAddresses": [message.to.value]},
                Content={"Simple": {"Subject": _utf8(message.subject), "Body": body}},
            )
        except aws.AWS_ERRORS as error:
            return receipt_for_error(error)
        return receipt_for_answer(answer)


def _utf8(text: str) -> dict[str, str]:
    return {"Data": text, "Charset": "UTF-8"}
