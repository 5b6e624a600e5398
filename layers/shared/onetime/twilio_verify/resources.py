"""A verification as Twilio Verify's clients read it."""

import hashlib
from datetime import datetime
from typing import Literal

from onetime.addresses.address import Address
from onetime.codes.state import Code, Ending, LaneState
from onetime.codes.verification import Action
from onetime.core.clock import Clock, moment
from onetime.core.components import component
from onetime.core.keys import RootKey
from onetime.core.models import Model
from onetime.delivery.history import Handover, unpack
from onetime.providers.port import Outcome
from onetime.twilio_verify.requests import CHANNELS
from onetime.twilio_verify.sids import sid_of

Status = Literal["pending", "max_attempts_reached", Ending]
_CHANNEL_NAMES = {channel: name for name, channel in CHANNELS.items()}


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


@component
class Describer:
    root: RootKey
    clock: Clock

    def as_check(self, to: Address, code: Code, state: LaneState, status: Status) -> CheckResource:
        first_sent_at = next((h.at for h in _handovers_of(code, state)), code.send.at)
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
                time=moment(handover.at),
                channel=_CHANNEL_NAMES[handover.channel or code.channel],
                attempt_sid="VL" + hashlib.sha256(str(handover.marker).encode()).hexdigest()[:32],
            )
            for handover in _handovers_of(code, state)
        ]
        url = f"{public_url}/v2/Services/{short.service_sid}/Verifications/{short.sid}"
        return VerificationResource(**dict(short), send_code_attempts=attempts, url=url)


def _handovers_of(code: Code, state: LaneState) -> list[Handover]:
    return [
        handover
        for handover in unpack(state.history)
        if handover.about == {"reference": code.reference}
        and handover.outcome is not Outcome.REFUSED
    ]
