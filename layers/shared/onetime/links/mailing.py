"""Makes and mails a job's link.

The link is added to its series before the mail leaves. Afterwards it displaces the earlier links,
or is withdrawn if the provider refused the mail.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from onetime.addresses.address import Address
from onetime.core import telemetry
from onetime.core.channels import Channel
from onetime.core.clock import HOUR, Clock
from onetime.core.keys import RootKey
from onetime.core.models import DEFAULT_BRAND
from onetime.core.policy import LinkPolicy
from onetime.delivery.courier import Courier
from onetime.delivery.history import addressed_listing, listing_job
from onetime.delivery.pace import Pace, Rate, TooSoonError, Turn
from onetime.links.state import Kind, Link, Series
from onetime.links.store import LinkStore
from onetime.outbox.jobs import (
    Job,
    JobDroppedError,
    SendAgainError,
    UndeliverableError,
    WaitForTurnError,
    Work,
)
from onetime.outbox.worker import Jobs
from onetime.providers.port import Outcome
from onetime.storage.table import ConditionFailedError, Table, until_settled
from onetime.storage.writes import Write
from onetime.wording.brands import Brands
from onetime.wording.composer import Composer


class TeamLinkWork(Work):
    kind = "team_link"


@dataclass(frozen=True)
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
        """Describe the job's link, with the same id on every attempt."""
        return Link(
            id=self.store.id_of(self.store.token_of(job)),
            kind=kind,
            subject=subject,
            purpose=purpose,
            recipient_id=to.id(self.root),
            to=to.value if kind == "team" else None,
            brand=job.brand if kind == "sign_up" else DEFAULT_BRAND,
            epoch=epoch,
            issued_at=job.due_at,
            expires_at=job.deadline,
            place_at_source=job.place_at_source,
            asked_from=job.asked_from,
        )

    def listing(self, job: Job, link: Link, to: Address) -> list[Write]:
        """Make the writes after which the link works, or raise TooSoonError."""
        turn, series = self._turn(job, link), self.store.series_of(link)
        if (brands := series.live_brands(link.issued_at)) and link.brand not in brands:
            # A stranger's sign-ups for other brands must not use up the hour's mails before this.
            turn = replace(turn, rate=replace(turn.rate, most=sys.maxsize))
        series = series.adding(link, to.value if link.kind == "sign_up" else None)
        return [self.pace.taking(turn), *self.storing(link, series)]

    def storing(self, link: Link, series: Series) -> list[Write]:
        listed = addressed_listing(self.root).with_entries(self.store.saving(link))
        return [self.store.saving_series(link, series), *listed]

    def refunding(self, job: Job, link: Link) -> Write:
        return self.pace.refunding(self._turn(job, link))

    def _turn(self, job: Job, link: Link) -> Turn:
        """Date the turn by when the mail was due, so that a slow queue changes nobody's limit."""
        kind, scope = str(link.kind), ""
        if link.kind == "change_email":
            # Any account can ask for any address, and none may use up another's turns.
            kind = f"change_email#{link.subject}"
        elif link.kind in ("activation", "reset", "provisional_reset"):
            # Count per epoch, so that a stranger's earlier requests cannot delay the owner's.
            scope = f"{link.subject} {link.epoch}"
        return Turn(link.recipient_id, kind, job.id, job.due_at, Rate.of_mails(self.policy), scope)


@dataclass(frozen=True)
class LinkMailer:
    issuer: LinkIssuer
    store: LinkStore
    table: Table
    brands: Brands
    courier: Courier
    policy: LinkPolicy
    clock: Clock

    @property
    def jobs(self) -> Jobs:
        return {TeamLinkWork: self.mail_team_link}

    def mail_team_link(self, job: Job[TeamLinkWork]) -> None:
        """Mail a team's link, which the request has already stored so as to answer with its id."""
        link = self.store.made_by(job)
        if link is None or link.to is None:
            raise JobDroppedError("link_gone")
        self.mail(job, link, Address.email(link.to), "confirm_mail")

    def mail(
        self,
        job: Job,
        draft: Link,
        to: Address,
        message: str,
        values: Mapping[str, str] | None = None,
        *,
        also_in: Sequence[str] | None = None,
    ) -> None:
        """Mail a link. With `also_in` (second languages), `message` is a notice's topic."""
        telemetry.bind(kind="link", channel=Channel.EMAIL, link=draft.id, to=draft.recipient_id)
        telemetry.bind(purpose=draft.purpose or draft.kind)
        with self._listed_if_it_waits(job, draft.recipient_id):
            link = self.store.find(draft.id) or self._list(job, draft, to)
        if link.expires_at < draft.expires_at and link.kind != "team":
            link = until_settled(partial(self._renewed, draft))
        self._require_worth_mailing(job, link, draft)

        brand, life = self.brands[job.brand], _life_left(link, job)
        token = self.store.token_of(job)
        url = partial(brand.link, job.public_url, token, is_asked_for=any(job.locales))
        if also_in is None:
            mail = Composer(brand).link(to, job.locales, message, url, life=life, **(values or {}))
        else:
            mail = Composer(brand).notice(to, job.locales, message, also_in=also_in, url=url)
        with self._listed_if_it_waits(job, draft.recipient_id):
            dispatch = self.courier.send(job, mail, kind="link", about=link.about)
        receipt = dispatch.receipt

        if receipt.outcome is not Outcome.REFUSED:
            accepted = receipt.outcome is Outcome.ACCEPTED
            until_settled(
                lambda: self._displace_earlier(link, dispatch.provider, accepted=accepted)
            )
        elif not receipt.retryable:
            until_settled(lambda: self._withdraw(job, link, refused=True))
            raise UndeliverableError(str(receipt.reason), link.about)
        if receipt.outcome is not Outcome.ACCEPTED:
            raise SendAgainError(str(receipt.reason), link.about)

    @contextmanager
    def _listed_if_it_waits(self, job: Job, recipient_id: str) -> Iterator[None]:
        """Let support find a waiting job by its address, though its request named only a login."""
        try:
            yield
        except WaitForTurnError:
            if job.recipient_id != recipient_id:
                with suppress(ConditionFailedError):  # The job has been called off meanwhile.
                    self.table.transact(*listing_job(job, recipient_id))
            raise

    def _list(self, job: Job, link: Link, to: Address) -> Link:
        # While this job waited, an equal request may have mailed a link that is now in use.
        if job.delay:
            self._drop_if_in_the_inbox(link, at=self.clock.now())
        # Wait before storing the link, so that its life counts from when its mail can go.
        self.courier.wait_for_the_budget(job, to, link.about)
        try:
            until_settled(lambda: self.table.transact(*self.issuer.listing(job, link, to)))
        except TooSoonError as error:
            self._drop_if_in_the_inbox(link, at=max(error.free_at, self.clock.now()))
            raise WaitForTurnError(error.free_at, link.about) from None
        return link

    def _renewed(self, draft: Link) -> Link:
        """Give a link its whole life again if its mail has had to wait since it was stored.

        A team's link is never renewed, since the team has been told its deadline.
        """
        series, link = self.store.series_of(draft), self.store.find(draft.id)
        if link is None:
            raise JobDroppedError("link_gone")
        if series.has_mailed(link) or series.is_displaced(link):
            return link
        link = link.but(expires_at=draft.expires_at)
        self.table.transact(*self.issuer.storing(link, series.renewed(link)))
        return link

    def _drop_if_in_the_inbox(self, link: Link, *, at: int) -> None:
        if self.store.series_of(link).inbox_has_link_like(link, at=at):
            raise JobDroppedError("inbox_has_the_link", link.recipient_id)

    def _require_worth_mailing(self, job: Job, link: Link, draft: Link) -> None:
        if link.refused:  # An earlier attempt was refused, and ended before reporting that.
            raise UndeliverableError("refused", link.about)
        series = self.store.series_of(link)
        status = series.status_of(link, self.clock.now())
        if status == "pending" and series.is_displaced(link):
            status = "superseded"  # Or the inbox's newest mail would hold a link that soon ends.
        changed = (link.epoch, link.recipient_id) != (draft.epoch, draft.recipient_id)
        if status == "pending" and not changed:
            return
        # An account change has killed the link. If it was never mailed, report a failed delivery.
        failed = status in ("pending", "expired") and not link.accepted
        until_settled(lambda: self._withdraw(job, link, refused=failed))
        if failed:
            raise UndeliverableError("account_changed" if changed else "expired", link.about)
        raise JobDroppedError("account_changed" if changed else f"link_{status}", link.recipient_id)

    def _displace_earlier(self, link: Link, provider: str | None, *, accepted: bool) -> None:
        series = self.store.series_of(link)
        mailed = series.mailed(link, displaces_from=self.clock.now() + self.policy.grace)
        noting = self.store.noting_provider(link, provider, accepted=accepted)
        try:
            self.table.transact(self.store.saving_series(link, mailed), noting)
        except ConditionFailedError as error:
            if noting.key in error.found:
                raise JobDroppedError("link_gone") from None
            raise

    def _withdraw(self, job: Job, link: Link, *, refused: bool) -> None:
        series = self.store.series_of(link)
        # An earlier attempt, whose answer was lost, may have put this link in the inbox.
        if series.lists(link) and not series.has_mailed(link):
            self.table.transact(
                self.store.saving_series(link, series.without(link)),
                self.issuer.refunding(job, link),
                *([self.store.noting(link, "refused")] if refused else []),
            )


def _life_left(link: Link, job: Job) -> int:
    """Give the life that the mail states, which is shorter if the stored link had to wait."""
    if job.due_at <= link.issued_at:
        return link.expires_at - link.issued_at
    left = link.expires_at - job.due_at
    return left - left % HOUR if left > 2 * HOUR else left
