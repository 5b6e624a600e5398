"""What support sees of the messages to an address and its refusals, and how those are erased."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import Field

from onetime.addresses.address import Address
from onetime.core.channels import Channel
from onetime.core.clock import Clock, moment
from onetime.core.keys import RootKey
from onetime.core.models import Model
from onetime.delivery.destinations import Controls, Routes
from onetime.delivery.history import (
    OPT_OUT_SK,
    History,
    Report,
    SendAttempt,
    keys_of_reports,
    unpack,
)
from onetime.delivery.refusals import Refusals
from onetime.storage.table import Table
from onetime.storage.writes import Item, key_of

_MOST_SENDS = _MOST_REFUSALS = 50


class SentMessage(Model):
    at: datetime
    kind: str
    channel: Channel
    provider: str | None
    provider_id: str | None
    outcome: Literal[
        "accepted", "refused", "unknown", "delayed", "delivered", "failed", "complained"
    ]
    reason: str | None
    link_id: str | None = Field(description="Of the link that it carried.")
    topic: str | None = Field(description="Of a notice, such as `already_signed_up`.")


class RefusedRequests(Model):
    at: datetime = Field(description="Of the last one.")
    request: str = Field(description="The operation, or the kind of job.")
    code: str | None = Field(description="Null if it got a 202, and the worker then sent nothing.")
    reason: str
    channel: Channel | None = Field(description="Of a request for a code.")
    count: int = Field(description="Of equal ones, in that clock hour.")


class BlockInForce(Model):
    target: str
    until: datetime | None


class DeliveryReport(Model):
    open_channels: list[Channel] = Field(description="Those that reach it, and are not blocked.")
    blocks: list[BlockInForce] = Field(description="Those that cover it on a channel with a route.")
    sends: list[SentMessage] = Field(description="Of the last week, oldest first.")
    refused: list[RefusedRequests] = Field(description="Of the last week, without wrong codes.")


@dataclass(frozen=True)
class DeliverySupport:
    history: History
    refusals: Refusals
    routes: Routes
    table: Table
    root: RootKey
    clock: Clock

    def report(self, to: Address, controls: Controls) -> DeliveryReport:
        attempts = self.history.send_attempts(to.id(self.root), self.clock.now())
        attempts = attempts[-_MOST_SENDS:]
        reports = self.history.latest_reports(filter(None, (a.provider_id for a in attempts)))
        return DeliveryReport(
            open_channels=self.open_channels(to, controls),
            blocks=self._blocks(to, controls),
            sends=[_sent(to, attempt, reports.get(attempt.provider_id)) for attempt in attempts],
            refused=self.refused(to.id(self.root)),
        )

    def open_channels(self, to: Address, controls: Controls) -> list[Channel]:
        return [c for c in self._routed(to) if not controls.covering(c, to, self.clock.now())]

    def refused(self, *digests: str) -> list[RefusedRequests]:
        items = [item for digest in set(digests) for item in self.refusals.recent(digest)]
        newest = sorted(items, key=lambda item: item["at"])[-_MOST_REFUSALS:]
        return list(map(_refused, newest))

    def erase(self, to: Address) -> Counter[str]:
        """Erase sends, reports and refusals. Run this before erasing the lanes, which it reads."""
        items = self.table.query(f"to#{to.id(self.root)}")
        attempts = [sent for item in items for sent in unpack(item.get("history", ""))]
        provider_ids = [sent.provider_id for sent in attempts if sent.provider_id]
        self.table.delete_all(key for sent in provider_ids for key in keys_of_reports(sent))
        records = ("sent#", "key#", OPT_OUT_SK)
        self.table.delete_all(key_of(item) for item in items if item["sk"].startswith(records))
        return Counter(sends=len(attempts), refusals=self.refusals.erase(to.id(self.root)))

    def _routed(self, to: Address) -> list[Channel]:
        return [c for c in Channel if to.takes(c) and self.routes.to(c, to.country)]

    def _blocks(self, to: Address, controls: Controls) -> list[BlockInForce]:
        """List the blocks on the address, except on channels with no route, where they are moot."""
        routed = self._routed(to)
        return [
            BlockInForce.model_validate(block.model_dump())
            for block in controls.in_force(self.clock.now()).values()
            if any(block.covers(channel, to) for channel in routed)
        ]


def _refused(item: Item) -> RefusedRequests:
    channel, _ = item.get("counted_as") or (None, None)
    return RefusedRequests.model_validate(item | {"code": item["code"] or None, "channel": channel})


def _sent(to: Address, attempt: SendAttempt, report: Report | None) -> SentMessage:
    return SentMessage(
        at=moment(attempt.at),
        kind=attempt.kind,
        channel=attempt.channel or Channel.default_for(to.kind),
        provider=attempt.provider,
        provider_id=attempt.provider_id,
        outcome=report.fate if report else attempt.outcome.value,
        reason=(report or attempt).reason,
        link_id=(attempt.about or {}).get("link_id"),
        topic=attempt.topic,
    )
