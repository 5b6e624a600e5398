"""Tells a team how one of its links stands, and what became of the mail."""

from typing import Literal

from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Model
from onetime.links.state import KEPT_AFTER_EXPIRY, Link, Series, Status
from onetime.links.store import LinkStore

Delivery = Literal["queued", "accepted", "delivered", "failed"]


class LinkStatus(Model):
    link_id: str
    status: Status
    delivery: Delivery
    subject: str
    to: str
    purpose: str


def link_status(store: LinkStore, link_id: str, now: int) -> LinkStatus:
    link = store.find(link_id[:64])
    if link is None or link.to is None or link.expires_at + KEPT_AFTER_EXPIRY <= now:
        detail = "There is no such link. A link is forgotten a week after it expires."
        raise RefusedError(Refusal.NOT_FOUND, detail)
    series = store.series_of(link)
    if not series.lists(link):  # It may have been confirmed between the two reads.
        link = store.find(link.id) or link
    status = series.status_of(link, now)
    return LinkStatus(
        link_id=link.id,
        status=status,
        delivery=_delivery(link, series, status),
        subject=link.subject,
        to=str(link.to),
        purpose=link.purpose,
    )


def _delivery(link: Link, series: Series, status: Status) -> Delivery:
    if status == "confirmed" or (link.delivered and not link.bounced):
        return "delivered"
    if link.bounced:
        return "failed"
    # Stored format 1 noted only a refusal on the link itself.
    from_format_1 = "accepted" not in link.model_fields_set and status != "pending"
    if link.accepted or series.has_mailed(link) or (from_format_1 and not link.refused):
        return "accepted"
    return "queued" if status == "pending" else "failed"
