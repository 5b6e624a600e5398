"""Describes a job's link, and makes the writes that add it to its series."""

from onetime.addresses.address import Address
from onetime.core.components import component
from onetime.core.keys import RootKey
from onetime.core.policy import LinkPolicy
from onetime.delivery.addressed import addressed_listing
from onetime.delivery.pace import Pace, Rate, Turn
from onetime.links.state import Kind, Link
from onetime.links.store import LinkStore
from onetime.outbox.jobs import Job, Work
from onetime.storage.writes import Write


class TeamLinkWork(Work):
    kind = "team_link"


@component
class LinkIssuer:
    store: LinkStore
    pace: Pace
    policy: LinkPolicy
    root: RootKey

    def draft(
        self,
        job: Job,
        to: Address,
        kind: Kind,
        subject: str,
        *,
        purpose: str = "",
        epoch: int = 0,
    ) -> Link:
        """Describe the job's link. It is the same on every attempt, deadline and all."""
        return Link(
            id=self.store.id_of(self.store.token_of(job)),
            kind=kind,
            subject=subject,
            purpose=purpose,
            recipient_id=to.id(self.root),
            to=to.value if kind == "team" else None,
            epoch=epoch,
            issued_at=job.due_at,
            expires_at=job.deadline,
            place_at_source=job.place_at_source,
            asked_from=job.asked_from,
        )

    def listing(self, job: Job, link: Link, to: Address) -> list[Write]:
        """Make the writes after which the link works, or raise TooSoonError."""
        turn = self.pace.taking(self._turn(job, link))
        address = to.value if link.kind == "sign_up" else None
        series = self.store.series_of(link).adding(link, address)
        listed = addressed_listing(self.root).with_entries(self.store.saving(link))
        return [turn, self.store.saving_series(link, series), *listed]

    def refunding(self, job: Job, link: Link) -> Write:
        return self.pace.refunding(self._turn(job, link))

    def _turn(self, job: Job, link: Link) -> Turn:
        """Date the turn by when the mail was due, so that a slow queue changes nobody's limit."""
        kind, scope = str(link.kind), ""
        if link.kind == "change_email":
            # Any account can ask for any address, and none may use up another's turns.
            kind = f"change_email#{link.subject}"
        elif link.kind in ("activation", "reset", "provisional_reset"):
            # A stranger's requests from before the account changed must not delay its owner's.
            scope = f"{link.subject} {link.epoch}"
        return Turn(link.recipient_id, kind, job.id, job.due_at, Rate.of_mails(self.policy), scope)
