"""What a caller and the log are told about a redemption."""

import json
from datetime import datetime
from typing import Self

from pydantic import Field, JsonValue

from onetime.core import telemetry
from onetime.core.clock import moment
from onetime.core.models import Model, is_none
from onetime.core.telemetry import Metric
from onetime.redeem.state import Campaign, RedemptionStatus, StoredRedemption


class Offer(Model):
    campaign: str
    benefit: JsonValue


class Redemption(Offer):
    redemption_id: str
    status: RedemptionStatus = Field(description="A hold that was cancelled is `released` too.")
    held_until: datetime | None = Field(None, exclude_if=is_none)

    @classmethod
    def of(cls, redemption: StoredRedemption, campaign: Campaign) -> Self:
        until = redemption.held_until if redemption.status == "held" else None
        return cls(
            redemption_id=redemption.id,
            status=redemption.status,
            held_until=moment(until) if until else None,
            **dict(offer_of(campaign)),
        )


def offer_of(campaign: Campaign) -> Offer:
    return Offer(campaign=campaign.id, benefit=json.loads(campaign.benefit))


def record_step(redemption_id: str, status: RedemptionStatus) -> None:
    if status == "granted":
        telemetry.record("challenge_confirmed", {Metric.REDEMPTIONS: 1}, redemption=redemption_id)
    else:
        telemetry.record(f"redemption_{status}", redemption=redemption_id)
