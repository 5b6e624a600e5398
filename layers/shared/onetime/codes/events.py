"""Derives events and counts from a lane's changes, which saves a send or a check a write."""

from onetime.abuse.allowances import Earning
from onetime.codes.state import Code, LaneState
from onetime.core.clock import DAY
from onetime.delivery.counts import Count
from onetime.delivery.history import unpack
from onetime.outbox.events import DomainEvent
from onetime.outbox.relay import Change
from onetime.storage.totals import Tally
from onetime.storage.writes import Item


def code_verified(old: Item, new: Item) -> DomainEvent | None:
    code = _just_used(old, new)
    if code is None:
        return None
    return DomainEvent.of(
        "code.verified",
        event_id=f"verified-{code.nonce}",
        at=code.guessed_at,
        jti=code.nonce,
        channel=code.channel,
        purpose=code.purpose,
        reference=code.reference,
    )


def code_tallies(change: Change) -> list[Tally]:
    """Find the attempts that a send has just recorded, or the code that was just confirmed.

    A send's attempts and its confirmation are marked as counted on the same item.
    """
    if not change.key.sk.startswith("code"):
        return []
    before, after = LaneState.of(change.old), LaneState.of(change.new)
    if before.lease and not after.lease:
        marker = before.lease.marker
        attempts = [a for a in unpack(after.history) if a.provider and a.marker == marker]
        return [Count.of(a, marker).tally(mark=str(number)) for number, a in enumerate(attempts)]
    code = _just_used(change.old, change.new)
    if code is None or code.provider is None:
        return []
    count = Count(
        id=code.send.marker,
        what="confirmed",
        at=code.send.at,
        channel=code.channel,
        country=code.country,
        provider=code.provider,
        earning=Earning(
            place_at_source=code.place_at_source,
            range_id=code.range_id,
            country=code.country or "",
            side="backend" if change.key.sk == "code#backend" else "public",
            is_first_in_a_day=before.last_confirmed_at() <= code.guessed_at - DAY,
        ),
    )
    return [count.tally()]


def _just_used(old: Item, new: Item) -> Code | None:
    if not new.get("sk", "").startswith("code"):
        return None
    before, after = (LaneState.of(image).codes.values() for image in (old, new))
    used_before = {code.nonce for code in before if code.used}
    return next((code for code in after if code.used and code.nonce not in used_before), None)
