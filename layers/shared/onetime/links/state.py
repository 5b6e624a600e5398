"""What is stored about links. The token is not: a link's id is a keyed digest of it."""

from typing import Literal, Self

from onetime.core.channels import Channel
from onetime.core.clock import DAY
from onetime.core.models import DEFAULT_BRAND, Model, StoredBrand
from onetime.storage.table import Document

Kind = Literal[
    "team", "sign_up", "activation", "change_email", "reset", "provisional_reset", "take_back"
]
RESETS = ("reset", "provisional_reset", "take_back")
"""Links that set a password: to the settled inbox, to a provisional inbox, and in the notice
that the settled inbox has been replaced."""
IN_AN_ACCOUNTS_SERIES: tuple[Kind, ...] = "activation", "change_email", "reset", "provisional_reset"
"""An account has one series of each. A take-back link has a series to itself."""
Status = Literal["pending", "confirmed", "expired", "superseded"]
Bounce = Literal["permanent", "transient"]

KEPT_AFTER_EXPIRY = 7 * DAY
_SUPERSEDED_KEPT = 20  # A superseded link works again if the newer mails bounce.


class Confirmed(Model):
    """What a confirmation did, for a repeat under the same Idempotency-Key."""

    key: str
    account_id: str | None = None
    epoch: int = 0
    """The account's epoch after the confirmation."""
    set_password: bool = False


class Link(Model):
    id: str
    kind: Kind
    subject: str
    """The team's user id, an account's id, or for a sign-up the recipient's id."""
    purpose: str
    recipient_id: str
    to: str | None = None
    """The address. Only a team's link keeps it, because its status shows it."""
    return_url: str | None = None
    brand: StoredBrand = DEFAULT_BRAND
    """For a sign-up: the brand that its account will have."""
    epoch: int = 0
    """The account's link epoch when the link was made. The link ends when that changes."""
    issued_at: int
    expires_at: int
    place_at_source: str | None = None
    """The source's rate-limit counter that a confirmation refunds."""
    asked_from: str | None = None
    """Digest of the source that asked for the link."""
    confirmed_at: int | None = None
    confirmed: Confirmed | None = None
    refused: bool = False
    """The link's mail certainly never left."""
    provider: str | None = None
    accepted: bool = False
    delivered: bool = False
    bounced: bool = False

    @property
    def account_id(self) -> str | None:
        return None if self.kind in ("team", "sign_up") else self.subject

    @property
    def takes_password(self) -> bool:
        """Say whether the link lets an owner in, taking a password and giving a device token."""
        return self.kind not in ("team", "change_email")

    @property
    def about(self) -> dict[str, str]:
        """Name the link and its owner, as `delivery.failed` does."""
        owner = {"team": "subject", "sign_up": None}.get(self.kind, "account_id")
        return {"channel": Channel.EMAIL, "link_id": self.id} | (
            {owner: self.subject} if owner else {}
        )


class Place(Model):
    """A link's entry in its series, with what decides when the link stops working."""

    link: str
    until: int
    to: str = ""
    """The recipient's id."""
    epoch: int = 0
    brand: StoredBrand = DEFAULT_BRAND
    issued_at: int = 0
    mailed: bool = False
    """The provider has, or may have, taken the link's mail."""
    displaces_from: int | None = None
    """When the links before this one stop working."""
    bounce: Bounce | None = None
    corrected_at: int | None = None
    """When the team asked for a link to another address, which ends this one for good."""

    def corrected_by(self, later: "list[Place]") -> "Place":
        asked_at = [place.issued_at for place in later if place.to != self.to]
        if self.corrected_at is None and asked_at:
            return self.but(corrected_at=min(asked_at))
        return self

    @property
    def own_ending(self) -> int:
        return self.until if self.corrected_at is None else min(self.until, self.corrected_at)

    def ending_of(self, earlier: "Place") -> int:
        """Say when an earlier link ends, as far as this one is concerned.

        A bounce revives the earlier link. But after a transient bounce this mail may still have
        arrived, so a link to another address stays ended. A sign-up for another brand ends nothing,
        or a stranger could leave the owner only a link that makes an account of that brand.
        """
        if self.brand != earlier.brand:
            return earlier.until
        undone = self.bounce == "permanent" or (self.bounce and self.to == earlier.to)
        return earlier.until if undone or self.displaces_from is None else self.displaces_from


class Series(Document):
    """One subject's links for one purpose. A link works only while its series still lists it.

    A link is listed before its mail leaves, so it works even if the worker then dies. It displaces
    earlier links only once the provider may have it, and only while it has not bounced. A team's
    link to another address ends them at once, since a mistyped address is a stranger's inbox.
    """

    places: list[Place] = []
    """One entry per link, in the order of the requests, whichever worker ran first."""
    address: str | None = None
    """A sign-up's address, kept here because no account exists until a link is confirmed."""

    def status_of(self, link: Link, now: int) -> Status:
        if link.confirmed_at is not None:
            return "confirmed"
        ends_at = self._endings().get(link.id, 0)
        if ends_at > now:
            return "pending"
        return "expired" if link.refused or ends_at == link.expires_at else "superseded"

    def is_displaced(self, link: Link) -> bool:
        """Say whether a later link ends this one, now or when its grace is over."""
        return self._endings().get(link.id, 0) < link.expires_at

    def lists(self, link: Link) -> bool:
        return any(place.link == link.id for place in self.places)

    def has_mailed(self, link: Link) -> bool:
        return any(place.link == link.id and place.mailed for place in self.places)

    def inbox_has_link_like(self, link: Link, *, at: int) -> bool:
        """Say whether an equivalent link has been mailed, and still works at that moment."""
        endings = self._endings()
        return any(
            place.mailed and not place.bounce and place.epoch == link.epoch
            for place in self.places
            if endings[place.link] > at and place.brand == link.brand
        )

    def live_brands(self, now: int) -> set[str]:
        return {place.brand for place in self.places if place.until > now}

    def adding(self, link: Link, address: str | None) -> Self:
        new = Place(
            link=link.id,
            until=link.expires_at,
            to=link.recipient_id,
            epoch=link.epoch,
            brand=link.brand,
            issued_at=link.issued_at,
        )
        places = sorted([*self._tidied(link.issued_at), new], key=lambda p: (p.epoch, p.issued_at))
        if link.kind == "team":  # An account's links end with its epoch.
            places = [place.corrected_by(places[n + 1 :]) for n, place in enumerate(places)]
        return self.but(places=places, address=address)

    def mailed(self, link: Link, *, displaces_from: int) -> Self:
        if self.has_mailed(link):
            return self
        return self._changing(link, mailed=True, displaces_from=displaces_from)

    def renewed(self, link: Link) -> Self:
        return self._changing(link, until=link.expires_at)

    def bounced(self, link: Link, bounce: Bounce) -> Self:
        """Note a bounce. The link still works, as an out-of-office reply counts as a bounce too."""
        return self._changing(link, bounce=bounce)

    def without(self, link: Link) -> Self:
        return self.but(places=[p for p in self.places if p.link != link.id])

    def closed(self, now: int) -> Self:
        """End every link. Those that have expired stay listed, so that their status stays too."""
        endings = self._endings()
        expired = [place for place in self.places if endings[place.link] == place.until <= now]
        return self.but(places=expired, address=None)

    def _changing(self, link: Link, **changes: object) -> Self:
        places = [p.but(**changes) if p.link == link.id else p for p in self.places]
        return self.but(places=places)

    def _tidied(self, now: int) -> list[Place]:
        endings = self._endings()
        superseded = [p for p in self.places if endings[p.link] < min(p.until, now)]
        forgotten = superseded[:-_SUPERSEDED_KEPT]
        return [p for p in self.places if p not in forgotten and p.until + KEPT_AFTER_EXPIRY > now]

    def _endings(self) -> dict[str, int]:
        """Say when each link stops working: at its deadline, or when a later one displaces it."""
        return {
            place.link: min(
                [place.own_ending, *(later.ending_of(place) for later in self.places[n + 1 :])]
            )
            for n, place in enumerate(self.places)
        }


def feature_of(kind: Kind) -> str:
    """Name the stack's parameter that has to be on for such a link to work."""
    return "Links" if kind == "team" else "Accounts"
