"""`code.verified` is read off the stream, so that a check stays one write."""

from onetime.codes.state import LaneState
from onetime.outbox.events import DomainEvent
from onetime.storage.items import Item


def code_verified(old: Item, new: Item) -> DomainEvent | None:
    if not new.get("sk", "").startswith("code"):
        return None
    before, after = (LaneState.of(image).codes.values() for image in (old, new))
    used_before = {code.nonce for code in before if code.used}
    code = next((code for code in after if code.used and code.nonce not in used_before), None)
    if code is None:
        return None
    return DomainEvent.of(
        "code.verified",
        event_id=f"verified-{code.nonce}",
        at=code.guessed_at,
        jti=code.nonce,
        channel=code.channel,
        purpose=code.purpose,
    )
