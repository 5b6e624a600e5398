"""SMS through Amazon SNS."""

from functools import partial

from pydantic import Field

from onetime.core import aws
from onetime.providers.port import Context, ProviderOptions, Receipt, Region, receipt_of
from onetime.wording.message import Message


class Options(ProviderOptions):
    region: Region | None = None
    origination: str = Field("", pattern=r"^([+]?[0-9]{5,14})?$", examples=["+12025550100"])
    sender_id: str = Field("", pattern=r"^([A-Za-z0-9-]{3,11})?$", examples=["MyShop"])
    india_entity_id: str = ""
    india_template_id: str = ""


class Sender:
    def __init__(self, options: Options, context: Context) -> None:
        stack, region = (
            context.stack,
            options.region or context.stack.sms_region or context.stack.region,
        )
        self._options = options
        self._will_report = stack.sms_delivery_logs and region == stack.region
        self._client = aws.sending_client("sns", region, context.user_agent)

    def send(self, message: Message) -> Receipt:
        attributes = {
            # The default, Promotional, takes cheaper and less reliable routes.
            "AWS.SNS.SMS.SMSType": "Transactional",
            "AWS.SNS.SMS.SenderID": self._options.sender_id,
            "AWS.MM.SMS.OriginationNumber": self._options.origination,
        }
        if message.to.country == "IN":
            attributes["AWS.MM.SMS.EntityId"] = self._options.india_entity_id
            attributes["AWS.MM.SMS.TemplateId"] = self._options.india_template_id
        publish = partial(
            self._client.publish,
            PhoneNumber=message.to.value,
            Message=message.text,
            MessageAttributes={
                name: {"DataType": "String", "StringValue": value}
                for name, value in attributes.items()
                if value
            },
        )
        return receipt_of(publish, will_report=self._will_report)
