"""`code.verified` is read off the stream, so that a check stays one write."""

from onetime.codes.state import RecipientState
from onetime.core.items import Item
from onetime.delivery.events import DomainEvent


def code_verified(old: Item, new: Item) -> DomainEvent | None:
    before, code = (RecipientState.model_validate(image).code for image in (old, new))
    if not code or not code.used or (before and before.used):
        return None
    return DomainEvent.of(
        "code.verified",
        event_id=f"verified-{code.nonce}",
        at=code.guessed_at,
        jti=code.nonce,
        channel=code.channel,
        purpose=code.purpose,
    )
