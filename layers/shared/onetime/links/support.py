"""What support sees of the links and waiting jobs for an address, and how they are erased."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from pydantic import Field

from onetime.addresses.address import Address
from onetime.core.clock import Clock, moment
from onetime.core.keys import RootKey
from onetime.core.models import Model
from onetime.core.settings import Settings
from onetime.delivery.history import addressed_listing, addressed_to
from onetime.links.state import Kind, Link, feature_of
from onetime.links.store import LinkStore
from onetime.outbox.jobs import JOB_PREFIX, Job, JobStore
from onetime.storage.lists import Lists
from onetime.storage.table import Table, until_settled
from onetime.storage.writes import Item, key_of

_MOST_LINKS = 50
_MOST_ENTRIES = 999  # The entries of finished jobs stay for a while, so far more are read.


class LinkReport(Model):
    link_id: str
    kind: Kind
    issued_at: datetime
    expires_at: datetime = Field(description="A newer link can end it sooner.")
    confirmed_at: datetime | None
    works: bool = Field(description="It can still be confirmed.")


class LinksReport(Model):
    signing_up: bool = Field(description="A sign-up link was mailed and is not yet confirmed.")
    links: list[LinkReport] = Field(description="Those that are stored, oldest first.")
    more_links: bool = Field(description="There may be other links, and other jobs.")
    waiting: int = Field(description="Jobs with this address that the worker has not finished.")
    next_due_at: datetime | None = Field(description="When the first of those is or was due.")


@dataclass(frozen=True)
class LinksSupport:
    store: LinkStore
    jobs: JobStore
    lists: Lists
    table: Table
    stack: Settings
    root: RootKey
    clock: Clock

    def report(self, to: Address, has_ended: Callable[[Link], bool]) -> LinksReport:
        """Report an address's links and jobs. `has_ended` spots links that their account ended."""
        name, listing = addressed_to(to.id(self.root)), addressed_listing(self.root)
        items, is_all = self.lists.first(name, listing, _MOST_ENTRIES)
        links = sorted(_links_among(items), key=lambda link: link.issued_at)
        due = [Job.model_validate(job).due_at for job in _jobs_among(items)]
        sign_up = None if to.is_phone else self.store.series("sign_up", to.id(self.root))
        return LinksReport(
            signing_up=bool(sign_up and sign_up.address is not None),
            links=[self._link(link, has_ended) for link in links[-_MOST_LINKS:]],
            more_links=not is_all or len(links) > _MOST_LINKS,
            waiting=len(due),
            next_due_at=moment(min(due)) if due else None,
        )

    def erase(self, to: Address) -> Counter[str]:
        name, listing = addressed_to(to.id(self.root)), addressed_listing(self.root)
        entries = self.table.query(name)  # Read first, so that a later item's entry is not deleted.
        items = self.lists.whole(name, listing)
        jobs = _jobs_among(items)
        for job in jobs:
            self.jobs.call_off(job["id"], self.clock.now())
        if jobs:  # A job may have finished meanwhile, and left a link.
            items = self.lists.whole(name, listing)
        links = _links_among(items)
        for link in links:
            until_settled(partial(self._erase_link, link))
        self.table.delete_all(map(key_of, entries))
        return Counter(links=len(links), jobs=len(jobs))

    def _erase_link(self, link: Link) -> None:
        self.table.transact(*self.store.erasing(link))

    def _link(self, link: Link, has_ended: Callable[[Link], bool]) -> LinkReport:
        now = self.clock.now()
        works = (
            link.expires_at > now
            and self.stack.features[feature_of(link.kind)]
            and self.store.series_of(link).status_of(link, now) == "pending"
            and not has_ended(link)
        )
        return LinkReport.model_validate(link.model_dump() | {"link_id": link.id, "works": works})


def _links_among(items: list[Item]) -> list[Link]:
    return [Link.model_validate(item) for item in items if not item["pk"].startswith(JOB_PREFIX)]


def _jobs_among(items: list[Item]) -> list[Item]:
    return [item for item in items if item["pk"].startswith(JOB_PREFIX)]
