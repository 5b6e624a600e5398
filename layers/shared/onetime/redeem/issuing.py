"""Issue a batch of codes. A retry draws the same codes, finds those stored, and adds the rest."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from typing import Self

from pydantic import AwareDatetime, Field, field_validator, model_validator

from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import DAY, Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import Model, Request, Subject, is_none
from onetime.core.policy import RedeemPolicy
from onetime.redeem.alphabets import ChosenCode
from onetime.redeem.drawing import (
    ChosenCodes,
    Drawing,
    Ff1Drawing,
    RandomDrawing,
    reserve_numbers,
)
from onetime.redeem.odds import with_codes
from onetime.redeem.spaces import CodeSpaces
from onetime.redeem.state import Batch, Campaign, IssuedCode
from onetime.redeem.store import RedeemStore, totals_key
from onetime.storage.replays import Idempotency
from onetime.storage.table import ConditionFailedError, Table, new_marker, until_settled
from onetime.storage.writes import ABSENT, Key, Put, Update

BATCH_LIMIT = 1000
GUESSABLE_LIST = (
    "Use longer codes with no pattern, bind them, or create a campaign with lower odds."
)
_CODES_PER_TRANSACTION = 99  # DynamoDB allows 100 writes, and one updates the totals.
_REPLACEMENTS_PER_TRANSACTION = 49  # Each may also change another campaign's totals.


class Binding(Request):
    subject: Subject | None = None
    order_id: Subject | None = None

    @model_validator(mode="after")
    def _binds(self) -> Self:
        if self.subject is None and self.order_id is None:
            raise ValueError("a binding needs `subject` or `order_id`")
        return self


class Limits(Request):
    """A chosen code's own limits. Its campaign's limits apply as well."""

    starts_at: AwareDatetime | None = None
    expires_at: AwareDatetime | None = None
    max_uses: int | None = Field(None, ge=1, le=10**9)

    @property
    def stored(self) -> dict[str, int]:
        return {n: int(v.timestamp()) if isinstance(v, datetime) else v for n, v in self if v}


class IssueCodes(Request):
    count: int | None = Field(None, ge=1, le=BATCH_LIMIT)
    bindings: list[Binding] | None = Field(None, min_length=1, max_length=BATCH_LIMIT)
    codes: list[ChosenCode] | None = Field(
        None,
        min_length=1,
        max_length=BATCH_LIMIT,
        exclude_if=is_none,
        description="For a `chosen` campaign. A bound one also takes a binding for each.",
    )
    limits: list[Limits] | None = Field(
        None, max_length=BATCH_LIMIT, exclude_if=is_none, description="One for each of `codes`."
    )
    closed: list[ChosenCode] | None = Field(
        None,
        min_length=1,
        max_length=BATCH_LIMIT,
        exclude_if=is_none,
        description="Sent alone: revoke those of these that were imported into this campaign.",
    )
    keep_revoked: bool = Field(
        False,
        exclude=True,
        description="For an import: `codes` that this campaign may have revoked stay taken, and "
        "`closed` can revoke these later.",
    )

    @model_validator(mode="after")
    def _says_how_many(self) -> Self:
        if self.closed:
            if self.model_fields_set != {"closed"}:
                raise ValueError("Send `closed` alone")
        elif (self.count is None) == (self.bindings is None and self.codes is None):
            raise ValueError("Send either `count` or `bindings`, or for a chosen campaign `codes`")
        if self.codes and self.bindings and len(self.codes) != len(self.bindings):
            raise ValueError("Send one of `bindings` for each of `codes`")
        if self.limits is not None and len(self.limits) != len(self.codes or []):
            raise ValueError("Send one of `limits` for each of `codes`")
        return self

    @field_validator("codes")
    @classmethod
    def _are_distinct(cls, codes: list[str] | None) -> list[str] | None:
        first_at: dict[str, int] = {}
        for place, code in enumerate(codes or []):
            if first_at.setdefault(code, place) != place:
                raise ValueError(f"entries {first_at[code]} and {place} are the same code")
        return codes

    @property
    def size(self) -> int:
        return self.count or len(self.bindings or self.codes or [])


class NewCode(Model):
    code: str
    subject: str | None = None
    order_id: str | None = None


class NewCodes(Model):
    codes: list[NewCode] = Field(description="Shown only now, and to a retry within 24 hours.")
    revoked: int | None = Field(None, exclude_if=is_none, description="How many of `closed`.")


@dataclass(frozen=True)
class CodeIssuer:
    store: RedeemStore
    spaces: CodeSpaces
    table: Table
    policy: RedeemPolicy
    root: RootKey
    clock: Clock

    def issue(self, campaign_id: str, request: IssueCodes, caller: Caller) -> NewCodes:
        campaign = self.store.campaign(campaign_id)
        _require_the_right_fields(campaign, request)
        if request.closed:
            return until_settled(partial(self._close, campaign, request.closed))
        batch = until_settled(lambda: self._batch(campaign, request, caller))
        drawing = self._drawing(campaign, batch, request)
        unbound: list[dict[str, str]] = [{}] * request.size
        bindings = [binding.model_dump() for binding in request.bindings or []] or unbound

        def record(place: int, code: str) -> IssuedCode:
            return IssuedCode(
                id=self.store.code_id(code),
                campaign=campaign.id,
                origin=f"{batch.nonce}#{place}",
                alphabet=campaign.alphabet,
                subject=self.store.binding_id(bindings[place].get("subject")),
                order=self.store.binding_id(bindings[place].get("order_id")),
                by_hand=True if request.codes and not request.keep_revoked else None,
                limits=request.limits[place].stored if request.limits else {},
            )

        codes: dict[int, str] = {}
        step = _REPLACEMENTS_PER_TRANSACTION if batch.replacing else _CODES_PER_TRANSACTION
        for start in range(0, request.size, step):
            places = range(start, min(start + step, request.size))
            codes |= self._mint(places, drawing, record, batch)
        telemetry.record("codes_issued", campaign=campaign.id, count=len(codes))
        if lost := {n: code for n, code in enumerate(request.codes or []) if n not in codes}:
            self._give_back_room(campaign, batch, len(lost.keys() - batch.own_places))
            taken = self.store.issued_among(list(lost.values()))
            raise _taken(taken, campaign, "Another request was quicker. The rest were issued.")
        return NewCodes(codes=[NewCode(code=codes[n], **bound) for n, bound in enumerate(bindings)])

    def _close(self, campaign: Campaign, codes: list[str]) -> NewCodes:
        """Revoke imported codes that a later export from the old system lists as used."""
        found = {code.id: code for code in self.store.issued_among(codes).values()}.values()
        own = [c for c in found if c.campaign == campaign.id and not (c.by_hand or c.revoked)]
        self.table.write_all([self.store.closing(code) for code in own])
        telemetry.record("codes_closed", campaign=campaign.id, count=len(own))
        return NewCodes(codes=[], revoked=len(own))

    def _drawing(self, campaign: Campaign, batch: Batch, request: IssueCodes) -> Drawing:
        if campaign.length is None:
            return ChosenCodes(request.codes or [])
        common = campaign.alphabet, campaign.length, batch, self.root
        if batch.first_number is None:
            return RandomDrawing(*common)
        return Ff1Drawing(*common, batch.first_number, self.table)

    def _batch(self, campaign: Campaign, request: IssueCodes, caller: Caller) -> Batch:
        """Find the batch that this request repeats, or reserve room for a new one."""
        now, retry = self.clock.now(), Idempotency.of(caller, self.root, request)
        header = caller.idempotency_key  # Each campaign has its own Idempotency-Keys.
        key = header and Key(f"batch#{self.root.digest('batch', campaign.id, header)}")
        earlier = self.table.find(Batch, key) if key else None
        if earlier and earlier.readable_until > now:
            retry.require_same_body(earlier.body)
            return earlier
        if campaign.expires_at <= now:
            raise RefusedError(
                Refusal.EXPIRED, "This campaign has expired. Extend it, or create another."
            )

        version, first_number = self.policy.ff1_key_version, None
        if campaign.method == "ff1" and campaign.length:
            first_number = reserve_numbers(
                self.table, campaign.alphabet, campaign.length, version, request.size
            )
        chosen = request.codes or []
        existing = self.store.issued_among(chosen)
        free = self._free_again(existing, kept_by=campaign.id if request.keep_revoked else None)
        own = {code for code, old in free.items() if old.campaign == campaign.id}
        batch = Batch(
            version=earlier.version if earlier else None,
            body=retry.body or "",
            nonce=new_marker(),
            seed=secrets.token_urlsafe(32),
            key_version=version,
            first_number=first_number,
            screened=True,
            replacing=[old.origin for old in free.values()],
            own_places=[place for place, code in enumerate(chosen) if code in own],
            readable_until=now + DAY,
        )
        # Without a key nobody can ask for the batch again, so its seed is not kept.
        saving = [batch.saving(key, keep_until=batch.readable_until)] if key else []
        if taken := {code: old for code, old in existing.items() if code not in free}:
            copy = self.table.find(Batch, key) if key else None
            if copy and copy != earlier:
                retry.require_same_body(copy.body)  # A simultaneous copy has issued the codes.
                return copy
            raise _taken(taken, campaign, "None was issued. Leave those out.")
        if chosen and campaign.codes_are_secret:
            saving += self._keeping_the_odds(campaign.id, [c for c in chosen if c not in own], now)
        self._reserve(campaign, request.size - len(own), saving)
        return batch

    def _free_again(
        self, existing: dict[str, IssuedCode], kept_by: str | None
    ) -> dict[str, IssuedCode]:
        """Pick the chosen codes that were revoked, and that nobody holds or has redeemed."""
        campaign_of = cache(self.store.campaign)

        def is_free(old: IssuedCode) -> bool:
            # A code that has moved between campaigns may have been revoked in the importing one.
            if not old.revoked or (kept_by and (old.campaign == kept_by or old.earlier_origins)):
                return False
            campaign = campaign_of(old.campaign)
            counted = self.store.code(old.id) if campaign.max_uses > 1 else old
            return campaign.method == "chosen" and not (counted or old).all_uses

        return {code: old for code, old in existing.items() if is_free(old)}

    def _give_back_room(self, campaign: Campaign, batch: Batch, count: int) -> None:
        """Free the room reserved for codes that another request took, once for each batch."""
        once = Put(Key(f"lost#{batch.nonce}"), {"ttl": batch.readable_until + DAY}, when=[ABSENT])
        freeing = Update(totals_key(campaign.id), "ADD #reserved :n", values={"n": -count})
        with suppress(ConditionFailedError):
            self.table.transact(once, freeing)

    def _keeping_the_odds(self, campaign_id: str, codes: list[str], now: int) -> list[Put]:
        old = self.store.campaign(campaign_id)  # Read again: another batch may have changed it.
        new = self.store.with_patterns(old, with_codes(self.store.patterns(old), codes))
        return [self.store.changing(new), *self.spaces.changing(old, new, now, GUESSABLE_LIST)]

    def _reserve(self, campaign: Campaign, count: int, also: list[Put]) -> None:
        reserving = Update(
            totals_key(campaign.id),
            "ADD #reserved :count",
            when=["attribute_not_exists(#reserved) OR #reserved <= :most_before"],
            values={"count": count, "most_before": campaign.size - count},
        )
        try:
            if count <= campaign.size:
                self.table.transact(reserving, *also)
                return
        except ConditionFailedError as error:
            if error.found.keys() != {reserving.key}:
                raise  # A simultaneous copy of this request has stored its batch.
        remaining = campaign.size - self.store.totals([campaign.id])[0].reserved
        detail = f"This campaign can issue only {remaining} more codes. None was issued."
        raise RefusedError(Refusal.CAMPAIGN_FULL, detail, remaining=remaining)

    def _mint(
        self,
        places: range,
        drawing: Drawing,
        record: Callable[[int, str], IssuedCode],
        batch: Batch,
    ) -> dict[int, str]:
        """Store a code for each place and return them. A place with no free code is left out."""
        proposals = {place: drawing.proposals(place) for place in places}
        waiting = {place: next(proposals[place]) for place in places}
        stored = {}
        replacing: dict[str, IssuedCode] = {}
        while waiting:
            # Two places can draw the same code. The later one waits, and then collides.
            first_with = {waiting[place]: place for place in sorted(waiting, reverse=True)}
            proposed = {place: record(place, code) for code, place in first_with.items()}
            existing = self.store.add_codes(list(proposed.values()), replacing)
            for place, issued in proposed.items():
                found = existing.get(issued.id)
                if not existing or (found and issued.origin in found.origins):
                    stored[place] = waiting.pop(place)
                elif found and found.origin in batch.replacing:
                    replacing[found.id] = found
                elif found:
                    del waiting[place]
                    if another := next(proposals[place], None):
                        waiting[place] = another
        return stored


def _require_the_right_fields(campaign: Campaign, request: IssueCodes) -> None:
    is_chosen = campaign.method == "chosen"
    if is_chosen != bool(request.codes or request.closed):
        wanted = "has chosen codes: send `codes`" if is_chosen else "makes its own: send no `codes`"
    elif campaign.bound and not (request.bindings or request.closed):
        wanted = "is bound: send `bindings`"
    elif request.bindings and not campaign.bound:
        wanted = f"is not bound: send {'only `codes`' if is_chosen else '`count`'}"
    else:
        return
    raise RefusedError(Refusal.INVALID_REQUEST, f"This campaign {wanted}.")


def _taken(taken: dict[str, IssuedCode], campaign: Campaign, outcome: str) -> RefusedError:
    codes, own = list(taken), [code for code in taken if taken[code].campaign == campaign.id]
    detail = f"A campaign has had {len(codes)} of these codes, which `codes` lists. {outcome}"
    return RefusedError(Refusal.CODE_TAKEN, detail, codes=codes, in_this_campaign=own)
