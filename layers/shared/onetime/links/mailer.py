"""Mails a job's link: list it, deliver, then let it displace the earlier ones or withdraw it."""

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
from onetime.delivery.jobs import Job, JobDroppedError, RetryLaterError, UndeliverableError
from onetime.delivery.messages import Outcome, Recipient
from onetime.delivery.pace import Pace, TooSoonError
from onetime.links.state import Kind, Link
from onetime.links.store import LinkStore


@dataclass(frozen=True)
class LinkIssuer:
    store: LinkStore
    pace: Pace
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
            issued_at=job.created_at,
            expires_at=job.expires_at,
        )

    def listing(self, job: Job, link: Link, to: Recipient) -> list[Write]:
        """Make the writes that bring the link to life, or raise TooSoonError."""
        place = self.pace.taking(link.recipient_id, link.kind, job)
        address = to.address if link.kind == "sign_up" else None
        series = self.store.series_of(link).adding(link, address)
        return [place, self.store.saving_series(link, series), self.store.saving(link)]


@dataclass(frozen=True)
class LinkMailer:
    issuer: LinkIssuer
    table: Table
    composer: Composer
    courier: Courier
    policy: LinkPolicy
    link_url: str
    clock: Clock

    def mail(self, job: Job, draft: Link, to: Recipient, message: str) -> None:
        store = self.issuer.store
        telemetry.bind(kind="link", channel="email", link=draft.id, to=draft.recipient_id)
        telemetry.bind(purpose=draft.purpose or draft.kind)
        link = store.find(draft.id) or self._list(job, draft, to)
        if link.refused:  # By an earlier attempt, which ended before it could say so.
            raise _undeliverable(link, "refused")
        status = store.series_of(link).status_of(link, self.clock.now())
        if status != "pending" or (link.epoch, link.recipient_id) != (
            draft.epoch,
            draft.recipient_id,
        ):
            raise JobDroppedError(f"link_{status}" if status != "pending" else "account_changed")

        page = self.link_url or f"{job.public_url}/verify-email"
        url, life = f"{page}#token={store.token_of(job)}", link.expires_at - link.issued_at
        locale = self.composer.texts.choose(job.locales)
        mail = self.composer.link(to, locale, message, url, life=life)
        receipt = self.courier.send(job, mail, kind="link")

        if receipt.outcome is not Outcome.REFUSED:
            until_settled(lambda: self._displace_earlier(link))
        elif not receipt.passing:
            until_settled(lambda: self._withdraw(job, link))
            raise _undeliverable(link, str(receipt.reason))
        if receipt.outcome is not Outcome.ACCEPTED:
            raise RetryLaterError(receipt.reason)

    def _list(self, job: Job, link: Link, to: Recipient) -> Link:
        try:
            until_settled(lambda: self.table.transact(*self.issuer.listing(job, link, to)))
        except TooSoonError:
            raise JobDroppedError("mail_pace") from None
        return link

    def _displace_earlier(self, link: Link) -> None:
        store = self.issuer.store
        series = store.series_of(link)
        led = series.led_by(link, now=self.clock.now(), grace=self.policy.grace)
        if led != series:
            self.table.transact(store.saving_series(link, led))

    def _withdraw(self, job: Job, link: Link) -> None:
        store = self.issuer.store
        series = store.series_of(link)
        # An earlier attempt, whose answer was lost, may have put this link in the inbox.
        if series.status_of(link, self.clock.now()) == "pending" and not series.has_mailed(link):
            self.table.transact(
                store.saving_series(link, series.without(link)),
                store.saving(link.model_copy(update={"refused": True})),
                self.issuer.pace.refunding(link.recipient_id, link.kind, job),
            )


def _undeliverable(link: Link, reason: str) -> UndeliverableError:
    owner = {"team": "subject", "sign_up": None}.get(link.kind, "account_id")
    about = {owner: link.subject} if owner else {}
    return UndeliverableError(reason, channel="email", link_id=link.id, **about)
