"""Links and their series in the table. Most changes are writes for the caller's transaction."""

import re
from dataclasses import dataclass
from typing import Literal

from onetime.abuse.allowances import Earning
from onetime.core.channels import Channel
from onetime.core.keys import RootKey
from onetime.delivery.counts import Count
from onetime.delivery.history import Report
from onetime.links.state import KEPT_AFTER_EXPIRY, Bounce, Confirmed, Kind, Link, Series
from onetime.outbox.jobs import Job
from onetime.storage.table import Table, until_settled
from onetime.storage.writes import PRESENT, Delete, Key, Put, Update, Write


@dataclass(frozen=True)
class LinkStore:
    table: Table
    root: RootKey

    def token_of(self, job: Job) -> str:
        """Derive the 256-bit token, so that a retried job sends the same link."""
        return self.root.digest("link-token", job.seed, size=32)

    def id_of(self, token: str) -> str:
        return self.root.digest("link", token)

    def find(self, link_id: str) -> Link | None:
        return self.table.find(Link, _link_key(link_id))

    def made_by(self, job: Job) -> Link | None:
        return self.find(self.id_of(self.token_of(job)))

    def series(self, kind: Kind, subject: str, purpose: str = "") -> Series:
        return Series.model_validate(self.table.get(self._series_key(kind, subject, purpose)))

    def series_of(self, link: Link) -> Series:
        return self.series(link.kind, link.subject, link.purpose)

    def saving(self, link: Link) -> Put:
        item = link.model_dump(exclude_none=True) | {"ttl": link.expires_at + KEPT_AFTER_EXPIRY}
        return Put(_link_key(link.id), item)

    def noting(self, link: Link, fate: Literal["refused", "delivered", "bounced"]) -> Update:
        """Make the write that notes what became of the link's mail, and touches nothing else."""
        return Update(
            _link_key(link.id),
            "SET #fate = :yes",
            when=[PRESENT],
            names={"fate": fate},
            values={"yes": True},
        )

    def noting_provider(self, link: Link, provider: str | None, *, accepted: bool) -> Update:
        """Make the write that notes who took the link's mail, or may have."""
        return Update(
            _link_key(link.id),
            "SET #provider = :provider" + (", #accepted = :yes" if accepted else ""),
            when=[PRESENT],  # It may have been erased since it was read.
            values={"provider": provider, "yes": True},
        )

    def saving_series(self, link: Link, series: Series) -> Put:
        last = max([link.expires_at, *(place.until for place in series.places)])
        key = self._series_key(link.kind, link.subject, link.purpose)
        return series.saving(key, keep_until=last + KEPT_AFTER_EXPIRY)

    def consuming(self, link: Link, series: Series, now: int, how: Confirmed | None) -> list[Write]:
        """Use a link up and close the rest, provided that the series is still as it was read."""
        confirmed = link.but(confirmed_at=now, confirmed=how)
        count = Count(
            what="confirmed",
            at=link.issued_at,
            channel=Channel.EMAIL,
            provider=link.provider,
            earning=Earning(place_at_source=link.place_at_source),
        )
        return [
            self.saving_series(link, series.closed(now)),
            self.saving(confirmed),
            count.recording(now),
        ]

    def closing_all(self, kind: Kind, subject: str) -> Delete:
        """Make the write that ends a subject's links of one kind, by deleting their series."""
        return Delete(self._series_key(kind, subject, ""))

    def erasing(self, link: Link) -> list[Write]:
        """Make the writes that leave no trace of the link's address.

        The link keeps its place in its series, or the links that it displaced would work again.
        """
        series = self.series_of(link)
        if series.version is None:
            return [Delete(_link_key(link.id))]
        gone = {"to": "", "mailed": False}  # The inbox no longer has a link that works.
        places = [p.but(**gone) if p.link == link.id else p for p in series.places]
        blank = series.but(places=places, address=None)
        return [Delete(_link_key(link.id)), self.saving_series(link, blank)]

    def note_report(self, link_id: str, report: Report) -> None:
        """Store what a provider has said about the link's mail. Repeating this is harmless."""
        if report.fate in ("delivered", "failed"):
            until_settled(lambda: self._note_report(link_id, report))

    def _note_report(self, link_id: str, report: Report) -> None:
        link = self.find(link_id)
        if link and report.fate == "delivered":
            self.table.update(self.noting(link, "delivered"))
        elif link:
            bounce: Bounce = "permanent" if report.is_final else "transient"
            series = self.series_of(link).bounced(link, bounce)
            self.table.transact(self.saving_series(link, series), self.noting(link, "bounced"))

    def _series_key(self, kind: Kind, subject: str, purpose: str) -> Key:
        return Key(f"series#{self.root.digest('series', kind, subject, purpose)}")


def token_in(text: str) -> str:
    """Drop what a mail program has added after a token, such as a full stop or a tracking tag."""
    found = re.match(r"[\w-]{43}", text.strip(), re.ASCII)
    return found[0] if found else text


def _link_key(link_id: str) -> Key:
    return Key(f"link#{link_id}")
