"""SMS through Amazon SNS."""

from onetime.core import aws
from onetime.core.policy import Section
from onetime.core.settings import Settings
from onetime.providers.aws_receipts import receipt_for_answer, receipt_for_error
from onetime.providers.port import Receipt
from onetime.wording.message import Message


class Options(Section):
    region: str | None = None
    sender_id: str = ""
    origination: str = ""


class Sender:
    def __init__(self, options: Options, stack: Settings) -> None:
        self._client = aws.sending_client("sns", options.region or stack.sms_region)
        aws.rehearse(self._client, "publish", PhoneNumber="", Message="")
        attributes = {
            # The default, Promotional, takes cheaper and less reliable routes.
            "AWS.SNS.SMS.SMSType": "Transactional",
            "AWS.SNS.SMS.SenderID": options.sender_id,
            "AWS.MM.SMS.OriginationNumber": options.origination,
        }
        self._attributes = {
            name: {"DataType": "String", "StringValue": value}
            for name, value in attributes.items()
            if value
        }

    def send(self, message: Message) -> Receipt:
        try:
            answer = self._client.publish(
                PhoneNumber=message.to.value,
                Message=message.text,
                MessageAttributes=self._attributes,
            )
        except aws.AWS_ERRORS as error:
            return receipt_for_error(error)
        return receipt_for_answer(answer)
