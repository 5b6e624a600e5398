"""The forms that Twilio Verify's clients send."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, IPvAnyAddress, model_validator
from pydantic.alias_generators import to_pascal

from onetime.codes.state import Ending
from onetime.codes.verification import LONGEST_ABOUT, About, Action
from onetime.core.channels import Channel
from onetime.core.models import MessageRequest, Request, TypedAddress

CHANNELS = {
    "sms": Channel.SMS,
    "call": Channel.VOICE,
    "whatsapp": Channel.WHATSAPP,
    "email": Channel.EMAIL,
}


class Form(Request):
    """Any other parameter would change the result, so it is refused like any unknown field."""

    model_config = ConfigDict(alias_generator=to_pascal, strict=False)


class PaymentForm(Form):
    amount: About | None = None
    payee: About | None = None

    @property
    def action(self) -> Action:
        parts = self.model_dump(include={"amount", "payee"}, exclude_none=True)
        return Action(about=", ".join(parts.values()) or None, parts=parts)

    @model_validator(mode="after")
    def _fits_the_message(self) -> Self:
        if len(self.action.about or "") > LONGEST_ABOUT:
            raise ValueError(f"`Amount` and `Payee` have room for {LONGEST_ABOUT - 2} characters")
        return self


class StartVerification(MessageRequest, PaymentForm):
    model_config = Form.model_config

    to: TypedAddress
    channel: Literal["sms", "call", "whatsapp", "email"]
    device_ip: IPvAnyAddress | None = None
    risk_check: Literal["enable", "disable"] = "enable"
    app_hash: str | None = None
    custom_friendly_name: str | None = None
    tags: str | None = None
    """Only for Twilio's own reports, so it changes nothing here."""


class UpdateVerification(Form):
    status: Ending


class CheckVerification(PaymentForm):
    code: Annotated[str, Field(min_length=4, max_length=64)]
    to: TypedAddress | None = None
    verification_sid: str | None = Field(None, pattern=r"^VE[0-9a-fA-F]{32}$")

    @model_validator(mode="after")
    def _names_a_verification(self) -> Self:
        if self.to is None and self.verification_sid is None:
            raise ValueError("`To` or `VerificationSid` is required")
        return self
