"""What a provider's report about a mail means for the link in it."""

from dataclasses import dataclass

from onetime.core.documents import until_settled
from onetime.core.table import Table
from onetime.delivery.history import Fate
from onetime.links.state import Link
from onetime.links.store import LinkStore


@dataclass(frozen=True)
class LinkReports:
    store: LinkStore
    table: Table

    def note(self, link_id: str, fate: Fate) -> None:
        """Is harmless to repeat."""
        if fate in ("delivered", "failed") and (link := self.store.find(link_id)):
            if fate == "delivered":
                self.table.update(self.store.noting(link, "delivered"))
            else:
                until_settled(lambda: self._let_earlier_links_work(link))

    def _let_earlier_links_work(self, link: Link) -> None:
        series = self.store.series_of(link).bounced(link)
        self.table.transact(
            self.store.saving_series(link, series), self.store.noting(link, "bounced")
        )
