"""What a provider's report about a mail means for the link in it."""

from onetime.core.components import component
from onetime.delivery.history import Report
from onetime.links.state import Bounce
from onetime.links.store import LinkStore
from onetime.storage.documents import until_settled
from onetime.storage.table import Table


@component
class LinkReports:
    store: LinkStore
    table: Table

    def note(self, link_id: str, report: Report) -> None:
        """Is harmless to repeat."""
        if report.fate in ("delivered", "failed"):
            until_settled(lambda: self._note(link_id, report))

    def _note(self, link_id: str, report: Report) -> None:
        link = self.store.find(link_id)
        if link and report.fate == "delivered":
            self.table.update(self.store.noting(link, "delivered"))
        elif link:
            bounce: Bounce = "permanent" if report.is_final else "transient"
            series = self.store.series_of(link).bounced(link, bounce)
            self.table.transact(
                self.store.saving_series(link, series), self.store.noting(link, "bounced")
            )
