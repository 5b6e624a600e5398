"""The forms that Twilio Verify's clients send, and the resources that they read."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, IPvAnyAddress, model_validator
from pydantic.alias_generators import to_pascal

from onetime.addresses.address import Address
from onetime.codes.state import Code, Ending, LaneState
from onetime.codes.verification import LONGEST_ABOUT, About, Action
from onetime.core.channels import Channel
from onetime.core.clock import Clock, moment
from onetime.core.keys import RootKey
from onetime.core.models import LocalizedRequest, Model, Request, TypedAddress
from onetime.delivery.history import SendAttempt, unpack
from onetime.providers.port import Outcome
from onetime.twilio_verify.sids import sid_of

CHANNELS = {
    "sms": Channel.SMS,
    "call": Channel.VOICE,
    "whatsapp": Channel.WHATSAPP,
    "email": Channel.EMAIL,
}
_CHANNEL_NAMES = {channel: name for name, channel in CHANNELS.items()}

Status = Literal["pending", "max_attempts_reached", Ending]


class Form(Request):
    """A parameter of Twilio's that is not listed would change the result, so it is refused."""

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


class StartVerification(LocalizedRequest, PaymentForm):
    model_config = Form.model_config

    to: TypedAddress
    channel: Literal["sms", "call", "whatsapp", "email"]
    device_ip: IPvAnyAddress | None = None
    risk_check: Literal["enable", "disable"] = "enable"
    app_hash: str | None = None
    custom_friendly_name: str | None = None
    tags: str | None = None
    """Accepted and ignored: Twilio uses it only for its own reports."""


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


class Attempt(Model):
    time: datetime
    channel: str
    attempt_sid: str


class CheckResource(Model):
    sid: str
    service_sid: str
    account_sid: str = "AC" + "0" * 32
    """A stack is no Twilio account, but clients expect this shape."""
    to: str
    channel: str
    status: Status
    valid: bool
    amount: str | None = None
    payee: str | None = None
    date_created: datetime
    date_updated: datetime


class VerificationResource(CheckResource):
    lookup: dict[str, None] = {"carrier": None}
    send_code_attempts: list[Attempt]
    sna: None = None
    url: str


@dataclass(frozen=True)
class Describer:
    root: RootKey
    clock: Clock

    def as_check(self, to: Address, code: Code, state: LaneState, status: Status) -> CheckResource:
        first_sent_at = next((h.at for h in _send_attempts_of(code, state)), code.send.at)
        changed_at = self.clock.now() if code.ended else max(code.send.at, code.guessed_at)
        payment = Action.unsealed(code.send.action, self.root).parts or {}
        return CheckResource(
            sid=sid_of(code.nonce),
            service_sid=code.purpose,
            to=to.value,
            channel=_CHANNEL_NAMES[code.channel],
            status=status,
            valid=status == "approved",
            amount=payment.get("amount"),
            payee=payment.get("payee"),
            date_created=moment(first_sent_at),
            date_updated=moment(changed_at),
        )

    def in_full(
        self, to: Address, code: Code, state: LaneState, status: Status, public_url: str
    ) -> VerificationResource:
        short = self.as_check(to, code, state, status)
        attempts = [
            Attempt(
                time=moment(send_attempt.at),
                channel=_CHANNEL_NAMES[send_attempt.channel or code.channel],
                attempt_sid="VL"
                + hashlib.sha256(str(send_attempt.marker).encode()).hexdigest()[:32],
            )
            for send_attempt in _send_attempts_of(code, state)
        ]
        url = f"{public_url}/v2/Services/{short.service_sid}/Verifications/{short.sid}"
        return VerificationResource(**dict(short), send_code_attempts=attempts, url=url)


def _send_attempts_of(code: Code, state: LaneState) -> list[SendAttempt]:
    return [
        send_attempt
        for send_attempt in unpack(state.history)
        if send_attempt.about == {"reference": code.reference}
        and send_attempt.outcome is not Outcome.REFUSED
    ]
