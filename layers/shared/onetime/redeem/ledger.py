"""Redemptions in the table. Each change of one, with its counts and its event, is one write."""

import json
import secrets
from typing import NamedTuple

from onetime.core.clock import DAY
from onetime.core.components import component
from onetime.core.idempotency import Idempotency
from onetime.core.keys import RootKey
from onetime.core.sealing import seal, unseal
from onetime.core.typed_text import visible
from onetime.outbox.events import EVENT_PREFIX, DomainEvent
from onetime.outbox.jobs import Job, Work, job_key
from onetime.redeem.state import LAPSE, Campaign, Grant, IssuedCode, StoredRedemption
from onetime.redeem.store import SAME_ISSUE, RedeemStore, code_key
from onetime.redeem.totals import GRANTED, HELD_PREFIX, RELEASED
from onetime.storage.items import Item
from onetime.storage.lists import Listing, entering
from onetime.storage.table import Table
from onetime.storage.writes import ABSENT, Delete, Key, Put, Update, Write

_END_OF_TIME = 10**11


class LapseWork(Work):
    kind = LAPSE
    redemption_id: str


class Own(NamedTuple):
    """What one subject has to do with one code."""

    grant: Grant | None
    recorded: StoredRedemption | None
    """The one that has the id asked for."""
    uses_in_campaign: int


def uses_of(code_id: str) -> str:
    """Name the list of a code's redemptions, which has the newest first."""
    return f"list#uses#{code_id}"


def _entries_of(item: Item) -> list[Key]:
    if item["pk"] == f"redemption#{item.get('id')}":
        return [_entry(item["code"], item["at"], item["id"])]
    if item["sk"].startswith("grant#") and not item.get("recorded"):
        return [_entry(item["sk"].removeprefix("grant#"), item["at"], f"{item['id']}#grant")]
    return []


USES_LISTING = Listing(["redemption#", "subject#"], _entries_of)


@component
class Ledger:
    store: RedeemStore
    table: Table
    root: RootKey

    def id_for(self, retry: Idempotency, binding: str, code_id: str) -> str:
        """Under one Idempotency-Key it is always the same, so a retry finds its redemption."""
        if retry.key is None:
            return secrets.token_hex(16)
        return self.root.mac("redemption-id", retry.key, binding, code_id)[:16].hex()

    def sealed(self, name: str) -> str:
        return seal(self.root, "redeem-names", visible(name))

    def names_in(self, redemption: StoredRedemption) -> dict[str, str]:
        """Return its `subject`, and its `order_id` if it has one."""
        names = redemption.model_dump(include={"subject", "order_id"}, exclude_none=True)
        return {field: unseal(self.root, "redeem-names", name) for field, name in names.items()}

    def get(self, redemption_id: str) -> StoredRedemption | None:
        return self.table.find(StoredRedemption, _redemption_key(redemption_id))

    def own(self, redemption_id: str, binding: str, code_id: str, campaign_id: str = "") -> Own:
        keys = [
            _grant_key(binding, code_id),
            _redemption_key(redemption_id),
            _allowance_key(binding, campaign_id),
        ]
        grant, recorded, allowance = self.table.get_together(*keys)
        return Own(
            Grant.model_validate(grant) if grant else None,
            StoredRedemption.model_validate(recorded) if recorded else None,
            allowance.get("uses", 0),
        )

    def of_an_earlier_format(
        self, redemption_id: str, subject: str | None
    ) -> StoredRedemption | None:
        """Those have only a grant under their subject, whom the event names while it is kept."""
        event = self.table.find(DomainEvent, Key(EVENT_PREFIX + redemption_id))
        named = json.loads(event.detail) if event and event.type == GRANTED else {}
        subject, order_id = named.get("subject", subject), named.get("order_id")
        for binding in self.store.spellings(subject):
            for item in self.table.query(f"subject#{binding}"):
                code_id = item["sk"].removeprefix("grant#")
                if item.get("id") == redemption_id and (code := self.store.code(code_id)):
                    return StoredRedemption(
                        **Grant.model_validate(item).model_dump(
                            include={"id", "at", "key", "body"}
                        ),
                        status="granted",
                        code=code.id,
                        campaign=code.campaign,
                        binding=binding,
                        subject=self.sealed(subject or ""),
                        order_id=order_id and self.sealed(order_id),
                    )
        return None

    def open(self, redemption: StoredRedemption, code: IssuedCode, campaign: Campaign) -> None:
        """Hold or grant. No write is to an item that all of a campaign's redemptions share.

        Raises:
            ConditionFailedError: The code or the subject's allowance has changed.
            ContentionError: Another transaction was on the same counter. Try another.
        """
        not_issued_again = []  # A code's counters are new with each issue, but its own item is not.
        if campaign.max_uses == 1:
            key, limit, not_issued_again = code_key(code.id), 1, [SAME_ISSUE]
        else:
            counter, limit = secrets.choice(list(code.counters_with_room(campaign).items()))
            key = code_key(code.id, counter)
            redemption = redemption.model_copy(update={"counter": counter})
        has_room = "attribute_not_exists(#uses) OR #uses < :limit"
        in_force = "attribute_not_exists(#revoked) OR #revoked = :no"
        grant = Grant(id=redemption.id, at=redemption.at, recorded=True)
        writes: list[Write] = [
            Update(
                key,
                "ADD #uses :one",
                when=[has_room, in_force, *not_issued_again],
                values={"one": 1, "limit": limit, "no": False, "origin": code.origin},
            ),
            Put(
                _grant_key(redemption.binding, code.id),
                grant.model_dump(exclude_none=True),
                when=[ABSENT],
            ),
            *_saving(redemption),
        ]
        if campaign.max_per_subject:
            counting = Update(
                _allowance_key(redemption.binding, campaign.id),
                "ADD #uses :one",
                when=[has_room],
                values={"one": 1, "limit": campaign.max_per_subject},
            )
            writes.append(counting)
        if redemption.held_until:
            writes += _holding(redemption, redemption.held_until)
        else:
            writes.append(self._event(GRANTED, redemption, campaign, redemption.at))
        self.table.transact(*writes, tries=1)

    def save(self, redemption: StoredRedemption, *also: Write) -> None:
        self.table.transact(*_saving(redemption), *also)

    def commit(self, held: StoredRedemption, campaign: Campaign, now: int, *also: Write) -> None:
        """Raises ConditionFailedError if the redemption has changed since it was read."""
        self.table.transact(
            *_saving(held.model_copy(update={"status": "granted", "committed_at": now})),
            *_ending_the_hold(held, now),
            self._event(GRANTED, held, campaign, now),
            *also,
        )

    def release(self, taken: StoredRedemption, campaign: Campaign, now: int) -> None:
        """Raises ConditionFailedError if the redemption has changed since it was read."""
        counters = [code_key(taken.code, taken.counter)]
        if campaign.max_per_subject:
            counters.append(_allowance_key(taken.binding, campaign.id))
        released = taken.model_copy(update={"status": "released", "released_at": now})
        writes = _saving(released)
        if taken.key:  # A copy where a late retry of its request will look.
            copy_id = self.id_for(Idempotency(taken.key), taken.binding, taken.code)
            writes.append(Put(_redemption_key(copy_id), released.model_dump(exclude_none=True)))
        self.table.transact(
            *writes,
            *(Update(key, "ADD #uses :back", values={"back": -1}) for key in counters),
            Delete(_grant_key(taken.binding, taken.code)),
            *(
                _ending_the_hold(taken, now)
                if taken.status == "held"
                else [self._event(RELEASED, taken, campaign, now)]
            ),
        )

    def _event(self, kind: str, redemption: StoredRedemption, campaign: Campaign, now: int) -> Put:
        return DomainEvent.of(
            kind,
            event_id=redemption.id if kind == GRANTED else f"released-{redemption.id}",
            at=now,
            redemption_id=redemption.id,
            campaign=campaign.id,
            benefit=json.loads(campaign.benefit),
            **self.names_in(redemption),
        ).recording()


def _saving(redemption: StoredRedemption) -> list[Write]:
    key = _redemption_key(redemption.id)
    entry = entering(_entry(redemption.code, redemption.at, redemption.id), key)
    return [redemption.saving(key), *([] if redemption.version else [entry])]


def _holding(held: StoredRedemption, until: int) -> list[Write]:
    lapse = Job(
        id=f"lapse-{held.id}",
        data=LapseWork(redemption_id=held.id),
        created_at=held.at,
        delay=until - held.at,
        expires_at=until,
    )
    return [lapse.recording(), _counting_holds(held, 1, held.at)]


def _ending_the_hold(held: StoredRedemption, now: int) -> list[Write]:
    return [Delete(job_key(f"lapse-{held.id}")), _counting_holds(held, -1, now)]


def _counting_holds(held: StoredRedemption, change: int, now: int) -> Put:
    """A hold has no event, so the relay counts this item in place of one."""
    item = {"campaign": held.campaign, "change": change, "ttl": now + 14 * DAY}
    return Put(Key(f"{HELD_PREFIX}{held.id}", str(change)), item)


def _entry(code_id: str, at: int, name: str) -> Key:
    return Key(uses_of(code_id), f"{_END_OF_TIME - at}#{name}")


def _redemption_key(redemption_id: str) -> Key:
    return Key(f"redemption#{redemption_id}")


def _grant_key(binding: str, code_id: str) -> Key:
    return Key(f"subject#{binding}", f"grant#{code_id}")


def _allowance_key(binding: str, campaign_id: str) -> Key:
    return Key(f"subject#{binding}", f"campaign#{campaign_id}")
