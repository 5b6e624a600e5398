"""Mails a job's link: list it, deliver, then let it displace the earlier ones or withdraw it."""

from collections.abc import Mapping
from dataclasses import dataclass

from onetime.core import telemetry
from onetime.core.clock import Clock
from onetime.core.documents import until_settled
from onetime.core.keys import RootKey
from onetime.core.policy import LinkPolicy
from onetime.core.table import Table
from onetime.core.writes import Write
from onetime.delivery.composer import Composer
from onetime.delivery.courier import Courier
from onetime.delivery.jobs import (
    Job,
    JobDroppedError,
    SendAgainError,
    UndeliverableError,
    WaitForTurnError,
)
from onetime.delivery.messages import Outcome, Recipient
from onetime.delivery.pace import Pace, Rate, TooSoonError, Turn
from onetime.links.state import Kind, Link
from onetime.links.store import LinkStore


@dataclass(frozen=True)
class LinkIssuer:
    store: LinkStore
    pace: Pace
    policy: LinkPolicy
    root: RootKey

    def draft(
        self,
        job: Job,
        to: Recipient,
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
            to=to.address if kind == "team" else None,
            epoch=epoch,
            issued_at=job.due_at,
            expires_at=job.deadline,
        )

    def listing(self, job: Job, link: Link, to: Recipient) -> list[Write]:
        """Make the writes that bring the link to life, or raise TooSoonError."""
        turn = self.pace.taking(self._turn(job, link))
        address = to.address if link.kind == "sign_up" else None
        series = self.store.series_of(link).adding(link, address)
        return [turn, self.store.saving_series(link, series), self.store.saving(link)]

    def refunding(self, job: Job, link: Link) -> Write:
        return self.pace.refunding(self._turn(job, link))

    def _turn(self, job: Job, link: Link) -> Turn:
        """Go by when the mail was due, so that a slow queue changes nobody's limit."""
        kind, scope = str(link.kind), ""
        if link.kind == "change_email":
            # Any account can ask for any address, and none may use up another's turns.
            kind = f"change_email#{link.subject}"
        elif link.kind in ("activation", "reset"):
            # Nor may a stranger's requests from before the account changed delay its owner's.
            scope = f"{link.subject} {link.epoch}"
        return Turn(link.recipient_id, kind, job.id, job.due_at, Rate.of_mails(self.policy), scope)


@dataclass(frozen=True)
class LinkMailer:
    issuer: LinkIssuer
    store: LinkStore
    table: Table
    composer: Composer
    courier: Courier
    policy: LinkPolicy
    link_url: str
    clock: Clock

    def mail(
        self,
        job: Job,
        draft: Link,
        to: Recipient,
        message: str,
        values: Mapping[str, str] | None = None,
    ) -> None:
        telemetry.bind(kind="link", channel="email", link=draft.id, to=draft.recipient_id)
        telemetry.bind(purpose=draft.purpose or draft.kind)
        link = self.store.find(draft.id) or self._list(job, draft, to)
        self._require_worth_mailing(job, link, draft)

        page = self.link_url or f"{job.public_url}/verify-email"
        url, life = f"{page}#token={self.store.token_of(job)}", link.expires_at - link.issued_at
        locale = self.composer.texts.choose(job.locales)
        mail = self.composer.link(to, locale, message, url, life=life, **(values or {}))
        receipt = self.courier.send(job, mail, kind="link", about=link.about)

        if receipt.outcome is not Outcome.REFUSED:
            accepted = receipt.outcome is Outcome.ACCEPTED
            until_settled(lambda: self._displace_earlier(link, accepted=accepted))
        elif not receipt.passing:
            until_settled(lambda: self._withdraw(job, link, refused=True))
            raise UndeliverableError(str(receipt.reason), link.about)
        if receipt.outcome is not Outcome.ACCEPTED:
            raise SendAgainError(str(receipt.reason), link.about)

    def _list(self, job: Job, link: Link, to: Recipient) -> Link:
        # It may have waited behind its twin, whose link the person could be using by now.
        if job.delay:
            self._drop_if_in_the_inbox(link, at=self.clock.now())
        try:
            until_settled(lambda: self.table.transact(*self.issuer.listing(job, link, to)))
        except TooSoonError as error:
            self._drop_if_in_the_inbox(link, at=max(error.free_at, self.clock.now()))
            raise WaitForTurnError(error.free_at, link.about) from None
        return link

    def _drop_if_in_the_inbox(self, link: Link, *, at: int) -> None:
        if self.store.series_of(link).inbox_has_link_like(link, at=at):
            raise JobDroppedError("inbox_has_the_link")

    def _require_worth_mailing(self, job: Job, link: Link, draft: Link) -> None:
        if link.refused:  # By an earlier attempt, which ended before it could say so.
            raise UndeliverableError("refused", link.about)
        status = self.store.series_of(link).status_of(link, self.clock.now())
        changed = (link.epoch, link.recipient_id) != (draft.epoch, draft.recipient_id)
        if status == "pending" and not changed:
            return
        # A link whose account has changed is dead, yet the request for a working one still stands.
        failed = status in ("pending", "expired") and not link.accepted
        until_settled(lambda: self._withdraw(job, link, refused=failed))
        if failed:
            raise UndeliverableError("account_changed" if changed else "expired", link.about)
        raise JobDroppedError("account_changed" if changed else f"link_{status}")

    def _displace_earlier(self, link: Link, *, accepted: bool) -> None:
        series = self.store.series_of(link)
        mailed = series.mailed(link, displaces_from=self.clock.now() + self.policy.grace)
        noting = [self.store.noting(link, "accepted")] if accepted else []
        self.table.transact(self.store.saving_series(link, mailed), *noting)

    def _withdraw(self, job: Job, link: Link, *, refused: bool) -> None:
        series = self.store.series_of(link)
        # An earlier attempt, whose answer was lost, may have put this link in the inbox.
        if series.lists(link) and not series.has_mailed(link):
            self.table.transact(
                self.store.saving_series(link, series.without(link)),
                self.issuer.refunding(job, link),
                *([self.store.noting(link, "refused")] if refused else []),
            )
