"""Create a campaign with codes long enough for its size, pause it, and revoke a code."""

import json
from collections.abc import Callable
from datetime import datetime
from fractions import Fraction
from functools import cache
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, Field, JsonValue

from onetime.core import telemetry
from onetime.core.clock import Clock, moment
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Model, Request
from onetime.redeem.alphabets import LENGTHS, Alphabet, TypedCode, possible_codes
from onetime.redeem.odds import DEFAULT_MIN_GUESS_ODDS, shortest_length
from onetime.redeem.state import Campaign, CodeSpace, Method, Share
from onetime.redeem.store import RedeemStore, campaign_key
from onetime.storage.documents import until_settled
from onetime.storage.table import Table
from onetime.storage.writes import ABSENT, Key, Put

CampaignId = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]

_BENEFIT_BYTES = 4096
_LAST_YEAR = 9000


def _small_json(benefit: JsonValue) -> JsonValue:
    if benefit is None:
        raise ValueError("it may not be null")
    if len(json.dumps(benefit, ensure_ascii=False, allow_nan=False).encode()) > _BENEFIT_BYTES:
        raise ValueError(f"it is larger than {_BENEFIT_BYTES} bytes")
    return benefit


class CreateCampaign(Request):
    as_typed = {"benefit"}  # It is the team's own JSON, and emoji are made with invisible joiners.

    id: CampaignId
    benefit: Annotated[JsonValue, AfterValidator(_small_json)] = Field(
        description="Any JSON, up to 4 KiB. It is handed back with each redemption."
    )
    expires_at: AwareDatetime
    size: int = Field(ge=1, le=100_000_000, description="The most codes that it will issue.")
    bound: bool = Field(False, description="Every code belongs to a subject or an order.")
    method: Method = "random"
    length: int | None = Field(None, ge=LENGTHS[0], le=LENGTHS[-1])
    alphabet: Alphabet = "base36"
    max_uses: int = Field(1, ge=1, le=10**9)
    max_per_subject: int | None = Field(None, ge=1, le=10**9)
    min_guess_odds: int = Field(DEFAULT_MIN_GUESS_ODDS, ge=1, le=10**24)


class UpdateCampaign(Request):
    paused: bool | None = Field(None, description="Stops redeeming, not issuing.")


class CampaignView(Model):
    id: str
    benefit: JsonValue
    expires_at: datetime
    size: int
    bound: bool
    method: Method
    length: int
    alphabet: Alphabet
    max_uses: int
    max_per_subject: int | None
    guess_odds: int = Field(description="One guess hit once in this many, when it was created.")
    paused: bool
    remaining: int = Field(description="How many more codes can be issued.")
    issued: int
    redeemed: int = Field(description="It lags by a moment.")


class RevokeCode(Request):
    code: TypedCode


class Revoked(Model):
    campaign: str
    uses: int = Field(description="Redemptions before it was revoked. They stand.")


@component
class Campaigns:
    store: RedeemStore
    table: Table
    clock: Clock

    def create(self, request: CreateCampaign) -> CampaignView:
        now = self.clock.now()
        if int(request.expires_at.timestamp()) <= now or request.expires_at.year > _LAST_YEAR:
            detail = f"`expires_at` must be in the future, and before the year {_LAST_YEAR}."
            raise RefusedError(Refusal.INVALID_REQUEST, detail)
        return self._view(until_settled(lambda: self._reserve(request, now)))

    def get(self, campaign_id: str) -> CampaignView:
        return self._view(self.store.campaign(campaign_id))

    def update(self, campaign_id: str, request: UpdateCampaign) -> CampaignView:
        campaign = self.store.campaign(campaign_id)
        if request.paused is not None:
            campaign = self.store.set_paused(campaign, request.paused)
            telemetry.record("campaign_updated", campaign=campaign.id, paused=campaign.paused)
        return self._view(campaign)

    def revoke(self, request: RevokeCode) -> Revoked:
        code = self.store.find(request.code)
        if code is None:
            raise RefusedError(Refusal.NOT_FOUND, "No such code was issued.")
        code = self.store.revoke(code)
        telemetry.record("code_revoked", campaign=code.campaign, redeem_code=code.id)
        return Revoked(campaign=code.campaign, uses=code.uses)

    def _reserve(self, request: CreateCampaign, now: int) -> Campaign:
        # Asked first, or a repeated request would be too guessable because of its own codes.
        if self.table.get(campaign_key(request.id)):
            raise RefusedError(Refusal.CAMPAIGN_EXISTS, "A campaign has this id. Choose another.")

        @cache
        def space(length: int) -> CodeSpace:
            return CodeSpace.model_validate(self.table.get(_space_key(length)))

        # Whoever guesses can hit only the bound codes that are their own.
        exposed = 1 if request.bound else request.size
        length = _length(
            request,
            exposed,
            lambda n: Fraction() if request.bound else space(n).guess_chance(n, now),
        )
        possible, expires_at = (
            possible_codes(request.alphabet, length),
            int(request.expires_at.timestamp()),
        )
        share = (
            []
            if request.bound
            else [Share(size=request.size, alphabet=request.alphabet, until=expires_at)]
        )
        reserved = space(length).model_copy(
            update={
                "shares": space(length).live(now) + share,
                "taken": space(length).taken + request.size,
            }
        )
        campaign = Campaign(
            **request.model_dump(exclude={"benefit", "expires_at", "length"}),
            benefit=json.dumps(request.benefit, ensure_ascii=False),
            expires_at=expires_at,
            length=length,
            guess_odds=possible if request.bound else int(1 / reserved.guess_chance(length, now)),
        )
        self.table.transact(
            Put(campaign_key(campaign.id), campaign.model_dump(exclude_none=True), when=[ABSENT]),
            reserved.saving(_space_key(length)),
        )
        percent = 100 * reserved.taken / possible
        telemetry.record("campaign_created", campaign=campaign.id, length=length, occupancy=percent)
        return campaign

    def _view(self, campaign: Campaign) -> CampaignView:
        totals = self.store.totals(campaign.id)
        return CampaignView(
            **campaign.model_dump(exclude={"benefit", "expires_at"}),
            benefit=json.loads(campaign.benefit),
            expires_at=moment(campaign.expires_at),
            remaining=campaign.size - totals.reserved,
            issued=totals.issued,
            redeemed=totals.redeemed,
        )


def _length(
    request: CreateCampaign, exposed: int, chance_already: Callable[[int], Fraction]
) -> int:
    odds = request.min_guess_odds
    length = shortest_length(
        exposed,
        request.alphabet,
        odds,
        chance_already=chance_already,
        at_least=request.length or LENGTHS[0],
    )
    if length is None:
        detail = f"No length keeps a guess to 1 in {odds:,}. Lower `size` or `min_guess_odds`."
        raise RefusedError(Refusal.TOO_GUESSABLE, detail)
    if request.length not in (None, length):
        detail = (
            f"With the other live codes of length {request.length}, a guess would hit more often "
            f"than 1 in {odds:,}. Use length {length}."
        )
        raise RefusedError(Refusal.TOO_GUESSABLE, detail, length=length)
    return length


def _space_key(length: int) -> Key:
    return Key(f"space#{length}")
