"""Create a campaign with codes long enough for its size, list and change it, and revoke a code."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, AwareDatetime, Field, JsonValue, model_validator

from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import Clock, moment
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import ListRequest, Model, Request
from onetime.redeem.alphabets import DEFAULT_ALPHABET, LENGTHS, Alphabet, TypedCode, possible_codes
from onetime.redeem.odds import DEFAULT_MIN_GUESS_ODDS
from onetime.redeem.spaces import CodeSpaces, space_key
from onetime.redeem.state import Campaign, CampaignId, Method, Totals
from onetime.redeem.store import CAMPAIGN_LISTING, CAMPAIGNS, RedeemStore, campaign_key
from onetime.storage.lists import Lists
from onetime.storage.replays import Replay, Replays
from onetime.storage.table import Table

_BENEFIT_BYTES = 4096
_FIRST_YEAR, _LAST_YEAR = 2000, 9000


def _small_json(benefit: JsonValue) -> JsonValue:
    if benefit is None:
        raise ValueError("it may not be null")
    if len(json.dumps(benefit, ensure_ascii=False, allow_nan=False).encode()) > _BENEFIT_BYTES:
        raise ValueError(f"it is larger than {_BENEFIT_BYTES} bytes")
    return benefit


class CreateCampaign(Request):
    as_typed = {"benefit"}  # The benefit is the team's own JSON, and emoji need invisible joiners.

    id: CampaignId
    benefit: Annotated[JsonValue, AfterValidator(_small_json)] = Field(
        description="Any JSON, up to 4 KiB. It is handed back with each redemption."
    )
    starts_at: AwareDatetime | None = Field(None, description="Default: at once.")
    expires_at: AwareDatetime
    size: int = Field(ge=1, le=100_000_000, description="The most codes that it will issue.")
    bound: bool = Field(False, description="Every code belongs to a subject or an order.")
    method: Method = "random"
    length: int | None = Field(None, ge=LENGTHS[0], le=LENGTHS[-1])
    alphabet: Alphabet = DEFAULT_ALPHABET
    max_uses: int = Field(1, ge=1, le=10**9)
    max_per_subject: int | None = Field(None, ge=1, le=10**9)
    min_guess_odds: int = Field(DEFAULT_MIN_GUESS_ODDS, ge=1, le=10**24)

    @model_validator(mode="after")
    def _chosen_codes_are_spelt_by_the_team(self) -> Self:
        if self.method == "chosen" and self.length is not None:
            raise ValueError("Chosen codes have lengths of their own. Leave out `length`")
        return self


class UpdateCampaign(Request):
    paused: bool | None = Field(None, description="Stops redeeming, not issuing.")
    starts_at: AwareDatetime | None = Field(None, description="Null starts it at once.")
    expires_at: AwareDatetime | None = None


class CampaignView(Model):
    id: str
    benefit: JsonValue
    starts_at: datetime | None
    expires_at: datetime
    size: int
    bound: bool
    method: Method
    length: int | None = Field(description="Null for chosen codes.")
    alphabet: Alphabet
    max_uses: int
    max_per_subject: int | None
    min_guess_odds: int
    guess_odds: int | None = Field(
        description="One guess hit once in this many, when it was created. Null for chosen codes."
    )
    paused: bool
    state: Literal["scheduled", "running", "paused", "ended"]
    remaining: int = Field(description="How many more codes can be issued.")
    issued: int
    held: int = Field(description="It lags by a moment, as do the next two.")
    redeemed: int = Field(description="Grants that stand.")
    released: int = Field(description="Grants that were released.")


class CampaignList(Model):
    items: list[CampaignView]
    next_cursor: str | None


class RevokeCode(Request):
    code: TypedCode


class Revoked(Model):
    campaign: str
    uses: int = Field(description="Holds and grants before it was revoked. They stand.")


@dataclass(frozen=True)
class Campaigns:
    store: RedeemStore
    spaces: CodeSpaces
    lists: Lists
    replays: Replays
    table: Table
    clock: Clock

    def create(self, request: CreateCampaign, caller: Caller) -> CampaignView:
        create = partial(self._create, request)
        return self.replays.run(
            caller, "create_campaign", request.id, request, first=create, again=self.get
        )

    def _create(self, request: CreateCampaign, replay: Replay) -> CampaignView:
        now = self.clock.now()
        campaign = Campaign(
            **request.model_dump(exclude={"benefit", "starts_at", "expires_at", "alphabet"}),
            benefit=json.dumps(request.benefit, ensure_ascii=False),
            # A chosen code may hold both O and 0, so neither is read as the other.
            alphabet="base36" if request.method == "chosen" else request.alphabet,
            starts_at=_start(request.starts_at),
            expires_at=_expiry(request.expires_at, now),
        )
        _require_a_start_before_the_end(campaign)
        return _view(self._add(campaign, now, replay), Totals(), now)

    def get(self, campaign_id: str) -> CampaignView:
        return self._views([self.store.campaign(campaign_id)])[0]

    def page(self, request: ListRequest) -> CampaignList:
        items, cursor = self.lists.page(CAMPAIGNS, CAMPAIGN_LISTING, request)
        views = self._views([Campaign.model_validate(item) for item in items])
        return CampaignList(items=views, next_cursor=cursor)

    def update(self, campaign_id: str, request: UpdateCampaign, caller: Caller) -> CampaignView:
        update = partial(self._update, campaign_id, request)
        return self.replays.run(
            caller, "update_campaign", campaign_id, request, first=update, again=self.get
        )

    def _update(self, campaign_id: str, request: UpdateCampaign, replay: Replay) -> CampaignView:
        campaign = self._change(self.store.campaign(campaign_id), request, replay)
        terms = campaign.model_dump(include={"paused", "starts_at", "expires_at"})
        telemetry.record("campaign_updated", campaign=campaign.id, **terms)
        return self._views([campaign])[0]

    def revoke(self, request: RevokeCode, caller: Caller) -> Revoked:
        revoke, again = partial(self._revoke, request.code), Revoked.model_validate_json
        return self.replays.run(
            caller, "revoke_code", request.code, request, first=revoke, again=again
        )

    def _revoke(self, typed: str, replay: Replay) -> Revoked:
        code = self.store.find(typed)
        if code is None:
            raise RefusedError(Refusal.NOT_FOUND, "No such code was issued.")
        revoked = Revoked(campaign=code.campaign, uses=code.all_uses)
        self.table.transact(self.store.revoking(code), *replay.recording(revoked.model_dump_json()))
        telemetry.record("code_revoked", campaign=code.campaign, redeem_code=code.id)
        return revoked

    def _add(self, campaign: Campaign, now: int, replay: Replay) -> Campaign:
        # Check the id first, or a repeat would be refused as too guessable by its own codes.
        if self.table.get(campaign_key(campaign.id)):
            raise RefusedError(Refusal.CAMPAIGN_EXISTS, "A campaign has this id. Choose another.")
        receipt = replay.recording(campaign.id)
        if campaign.method == "chosen":
            self.table.transact(*self.store.creating(campaign), *receipt)
            telemetry.record("campaign_created", campaign=campaign.id)
            return campaign

        length, space = self.spaces.make_room(campaign, now)
        possible = possible_codes(campaign.alphabet, length)
        odds = possible if campaign.bound else int(1 / space.guess_chance(length, now))
        campaign = campaign.but(length=length, guess_odds=odds)
        self.table.transact(
            *self.store.creating(campaign), space.saving(space_key(length)), *receipt
        )
        percent = 100 * space.taken / possible
        telemetry.record("campaign_created", campaign=campaign.id, length=length, occupancy=percent)
        return campaign

    def _change(self, old: Campaign, request: UpdateCampaign, replay: Replay) -> Campaign:
        now, changes = self.clock.now(), request.model_dump(include={"paused"}, exclude_none=True)
        if "starts_at" in request.model_fields_set:
            changes["starts_at"] = _start(request.starts_at)
        if request.expires_at:
            changes["expires_at"] = _expiry(request.expires_at, now)
        new = old.but(**changes)
        _require_a_start_before_the_end(new)
        advice = "Create a new campaign, which gets codes that are long enough."
        spaces = self.spaces.changing(old, new, now, advice)
        self.table.transact(self.store.changing(new), *spaces, *replay.recording(new.id))
        return new

    def _views(self, campaigns: list[Campaign]) -> list[CampaignView]:
        totals = self.store.totals(campaign.id for campaign in campaigns)
        return list(map(partial(_view, now=self.clock.now()), campaigns, totals))


def _start(starts_at: datetime | None) -> int | None:
    if starts_at and not _FIRST_YEAR <= starts_at.year <= _LAST_YEAR:
        detail = f"`starts_at` must be between the years {_FIRST_YEAR} and {_LAST_YEAR}."
        raise RefusedError(Refusal.INVALID_REQUEST, detail)
    return int(starts_at.timestamp()) if starts_at else None


def _expiry(expires_at: datetime, now: int) -> int:
    if int(expires_at.timestamp()) <= now or expires_at.year > _LAST_YEAR:
        detail = f"`expires_at` must be in the future, and before the year {_LAST_YEAR}."
        raise RefusedError(Refusal.INVALID_REQUEST, detail)
    return int(expires_at.timestamp())


def _require_a_start_before_the_end(campaign: Campaign) -> None:
    if (campaign.starts_at or 0) >= campaign.expires_at:
        raise RefusedError(Refusal.INVALID_REQUEST, "`starts_at` must be before `expires_at`.")


def _view(campaign: Campaign, totals: Totals, now: int) -> CampaignView:
    states = {
        "ended": campaign.expires_at <= now,
        "paused": campaign.paused,
        "scheduled": now < (campaign.starts_at or 0),
    }
    return CampaignView(
        **campaign.model_dump(exclude={"benefit", "starts_at", "expires_at", "min_guess_odds"}),
        benefit=json.loads(campaign.benefit),
        starts_at=None if campaign.starts_at is None else moment(campaign.starts_at),
        expires_at=moment(campaign.expires_at),
        min_guess_odds=campaign.odds_to_keep,
        state=next((state for state, holds in states.items() if holds), "running"),
        remaining=campaign.size - totals.reserved,
        issued=totals.issued,
        # The relay can count the end of a hold or a grant before its start, so stop at zero.
        held=max(0, totals.held),
        redeemed=max(0, totals.redeemed - totals.released),
        released=totals.released,
    )
