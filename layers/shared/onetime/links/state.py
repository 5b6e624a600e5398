"""What is stored about links. The token is not: a link's id is a keyed digest of it."""

from typing import Literal, Self

from onetime.core.documents import Document
from onetime.core.models import Model

Kind = Literal["team", "sign_up", "activation", "change_email", "reset"]
Status = Literal["pending", "confirmed", "expired", "superseded"]

_PLACES_KEPT = 20  # Ended ones too, so that an expired link does not turn into a superseded one.


class Link(Model):
    id: str
    kind: Kind
    subject: str
    """The team's user id, an account's id, or for a sign-up the recipient's id."""
    purpose: str
    recipient_id: str
    to: str | None = None
    """Only on a team's link, whose status names it."""
    epoch: int = 0
    """The account's, when the link was made."""
    issued_at: int
    expires_at: int
    confirmed_at: int | None = None
    refused: bool = False


class Place(Model):
    link: str
    until: int
    mailed: bool = False
    """The provider has, or may have, taken its mail."""


class Series(Document):
    """The links that one subject may use for one purpose. A link works only while its place does.

    A link is listed before its mail leaves, so it works however that ends, and displaces the
    earlier ones only once the provider may have it.
    """

    places: list[Place] = []
    """Oldest first."""
    address: str | None = None
    """Of a sign-up, which has no account to keep it until it is confirmed."""

    def status_of(self, link: Link, now: int) -> Status:
        if link.confirmed_at is not None:
            return "confirmed"
        until = next((place.until for place in self.places if place.link == link.id), 0)
        if until > now:
            return "pending"
        return "expired" if link.refused or until == link.expires_at else "superseded"

    def adding(self, link: Link, address: str | None) -> Self:
        places = [*self.places, Place(link=link.id, until=link.expires_at)]
        return self.model_copy(update={"places": places, "address": address})

    def led_by(self, link: Link, *, now: int, grace: int) -> Self:
        """Note that this link was mailed, and leave those before it only their grace period."""
        names = [place.link for place in self.places]
        if link.id not in names:
            return self
        position = names.index(link.id)
        earlier = [
            place.model_copy(update={"until": min(place.until, now + grace)})
            for place in self.places[:position]
        ][-_PLACES_KEPT:]
        own = self.places[position].model_copy(update={"mailed": True})
        return self.model_copy(update={"places": [*earlier, own, *self.places[position + 1 :]]})

    def has_mailed(self, link: Link) -> bool:
        return any(place.link == link.id and place.mailed for place in self.places)

    def without(self, link: Link) -> Self:
        return self.model_copy(update={"places": [p for p in self.places if p.link != link.id]})

    def closed(self) -> Self:
        return self.model_copy(update={"places": [], "address": None})
