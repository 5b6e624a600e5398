"""Tells an app whether its own code's message has failed, so that it can offer another channel."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field

from onetime.addresses.address import Address
from onetime.codes.state import Code, Lane, lane_key
from onetime.codes.verification import Verification
from onetime.core.channels import Channel
from onetime.core.clock import HOUR, Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey, seal, unseal
from onetime.core.models import Model, Request
from onetime.delivery.destinations import Destinations
from onetime.delivery.history import History, unpack


class GetCodeStatus(Request):
    status_token: str = Field(max_length=2048, repr=False, description="From the send's answer.")


class CodeStatus(Model):
    failed: bool = Field(description="False does not mean that the message has arrived.")
    other_channels: list[Channel] = Field(description="Those that reach this address too.")


class _Send(NamedTuple):
    """What a status token holds. Even its length shows only what its caller already knows."""

    address: str
    country: str
    is_landline: bool
    lane: Lane
    channel: str
    has_about: bool
    marker: str
    until: int


def status_token(verification: Verification, code: Code, root: RootKey, *, has_about: bool) -> str:
    to, lane, until = verification.to, verification.lane, code.expires_at + HOUR
    send = _Send(
        to.value, to.country, to.is_landline, lane, code.channel, has_about, code.send.marker, until
    )
    return seal(root, "status-token", json.dumps(send, separators=(",", ":")))


@dataclass(frozen=True)
class CodeStatuses:
    destinations: Destinations
    history: History
    root: RootKey
    clock: Clock

    def of(self, request: GetCodeStatus) -> CodeStatus:
        send = self._opened(request.status_token)
        (channel,) = (channel for channel in Channel if channel == send.channel)
        to = Address(channel.address_kind, send.address, send.country, send.is_landline)
        key = lane_key(to.id(self.root), send.lane)
        controls, items = self.destinations.read([key])
        own = [a for a in unpack(items[key].get("history", "")) if a.marker == send.marker]
        report = self.history.latest_report(own[-1].provider_id if own else None)
        return CodeStatus(
            failed=report is not None and report.fate == "failed" and report.is_final,
            other_channels=self.destinations.other_channels(
                channel, to, controls, with_about=send.has_about
            ),
        )

    def _opened(self, token: str) -> _Send:
        try:
            send = _Send(*json.loads(unseal(self.root, "status-token", token)))
        except ValueError:
            send = None
        if send is None or send.until <= self.clock.now():
            detail = "This is not the `status_token` of a recent send. Ask for a new code."
            raise RefusedError(Refusal.EXPIRED, detail, reason="status_token")
        return send
