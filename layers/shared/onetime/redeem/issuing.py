"""Issue a batch of codes. A repeat walks the same path, finds its own codes, and adds the rest."""

import secrets
from collections.abc import Callable
from typing import Self

from pydantic import Field, model_validator

from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import DAY, Clock
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.idempotency import Idempotency
from onetime.core.keys import RootKey
from onetime.core.models import Model, Request, Subject
from onetime.core.policy import RedeemPolicy
from onetime.redeem.drawing import (
    Drawing,
    Ff1Drawing,
    RandomDrawing,
    reserve_numbers,
    space_exhausted,
)
from onetime.redeem.state import Batch, Campaign, IssuedCode
from onetime.redeem.store import RedeemStore, totals_key
from onetime.storage.documents import until_settled
from onetime.storage.table import ConditionFailedError, Table, new_marker
from onetime.storage.writes import Key, Put, Update

BATCH_LIMIT = 1000
_DRAWS_PER_CODE = 32
_CODES_PER_TRANSACTION = 99  # The hundredth action counts them.


class Binding(Request):
    subject: Subject | None = None
    order_id: Subject | None = None

    @model_validator(mode="after")
    def _binds(self) -> Self:
        if self.subject is None and self.order_id is None:
            raise ValueError("a binding needs `subject` or `order_id`")
        return self


class IssueCodes(Request):
    count: int | None = Field(None, ge=1, le=BATCH_LIMIT)
    bindings: list[Binding] | None = Field(None, min_length=1, max_length=BATCH_LIMIT)

    @model_validator(mode="after")
    def _one_of_the_two(self) -> Self:
        if (self.count is None) == (self.bindings is None):
            raise ValueError("Send either `count` or `bindings`")
        return self

    @property
    def size(self) -> int:
        return self.count or len(self.bindings or [])


class NewCode(Model):
    code: str
    subject: str | None = None
    order_id: str | None = None


class NewCodes(Model):
    codes: list[NewCode] = Field(description="Shown only now, and to a retry within 24 hours.")


@component
class CodeIssuer:
    store: RedeemStore
    table: Table
    policy: RedeemPolicy
    root: RootKey
    clock: Clock

    def issue(self, campaign_id: str, request: IssueCodes, caller: Caller) -> NewCodes:
        campaign = self.store.campaign(campaign_id)
        if campaign.bound != (request.bindings is not None):
            wanted = "is bound: send `bindings`" if campaign.bound else "is not bound: send `count`"
            raise RefusedError(Refusal.INVALID_REQUEST, f"This campaign {wanted}.")
        batch = until_settled(lambda: self._batch(campaign, request, caller))
        drawing: Drawing = (
            RandomDrawing(campaign, batch, self.root)
            if batch.first_number is None
            else Ff1Drawing(campaign, batch, batch.first_number, self.table, self.root)
        )
        unbound: list[dict[str, str]] = [{}] * request.size
        bindings = [binding.model_dump() for binding in request.bindings or []] or unbound

        def record(place: int, code: str) -> IssuedCode:
            return IssuedCode(
                id=self.store.code_id(code),
                campaign=campaign.id,
                origin=f"{batch.nonce}#{place}",
                alphabet=campaign.alphabet,
                expires_at=campaign.expires_at,
                subject=self.store.binding_id(bindings[place].get("subject")),
                order=self.store.binding_id(bindings[place].get("order_id")),
            )

        codes: dict[int, str] = {}
        for start in range(0, request.size, _CODES_PER_TRANSACTION):
            places = range(start, min(start + _CODES_PER_TRANSACTION, request.size))
            codes |= self._mint(places, drawing, record)
        telemetry.record("codes_issued", campaign=campaign.id, count=request.size)
        return NewCodes(codes=[NewCode(code=codes[n], **bound) for n, bound in enumerate(bindings)])

    def _batch(self, campaign: Campaign, request: IssueCodes, caller: Caller) -> Batch:
        """Find the batch that this request repeats, or reserve room for a new one."""
        now, retry = self.clock.now(), Idempotency.of(caller, self.root, request)
        header = caller.idempotency_key  # Each campaign has its own keys.
        key = header and Key(f"batch#{self.root.digest('batch', campaign.id, header)}")
        earlier = self.table.find(Batch, key) if key else None
        if earlier and earlier.readable_until > now:
            retry.require_same_body(earlier.body)
            return earlier
        if campaign.expires_at <= now:
            raise RefusedError(Refusal.EXPIRED, "This campaign has expired. Create another.")

        version = self.policy.ff1_key_version
        is_ff1 = campaign.method == "ff1"
        batch = Batch(
            version=earlier.version if earlier else None,
            body=retry.body or "",
            nonce=new_marker(),
            seed=secrets.token_urlsafe(32),
            key_version=version,
            first_number=reserve_numbers(self.table, campaign, version, request.size)
            if is_ff1
            else None,
            readable_until=now + DAY,
        )
        # Without a key nobody can ask for the batch again, so its seed is not kept.
        saving = [batch.saving(key, keep_until=batch.readable_until)] if key else []
        self._reserve(campaign, request.size, saving)
        return batch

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
        remaining = campaign.size - self.store.totals(campaign.id).reserved
        detail = f"This campaign can issue only {remaining} more codes. None was issued."
        raise RefusedError(Refusal.CAMPAIGN_FULL, detail, remaining=remaining)

    def _mint(
        self, places: range, drawing: Drawing, record: Callable[[int, str], IssuedCode]
    ) -> dict[int, str]:
        codes = {place: drawing.code(place, 0) for place in places}
        attempts = dict.fromkeys(places, 0)  # Of the places whose code is not stored yet.
        while attempts:
            # Two places can draw the same code. The later one waits, and then collides.
            first_with = {codes[place]: place for place in reversed(attempts)}
            proposed = {place: record(place, code) for code, place in first_with.items()}
            existing = self.store.add_codes(list(proposed.values()))
            for place, issued in proposed.items():
                if not existing or existing.get(issued.id) == issued.origin:
                    del attempts[place]
                elif issued.id in existing:
                    attempts[place] += 1
                    if attempts[place] == _DRAWS_PER_CODE:
                        raise space_exhausted()
                    codes[place] = drawing.code(place, attempts[place])
        return codes
