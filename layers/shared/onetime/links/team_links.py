"""Links for a team with its own user table: ask for one, and hear or poll how it ended."""

from dataclasses import dataclass
from typing import Literal

from onetime.abuse.captcha import Clearance
from onetime.abuse.message_guard import MessageGuard
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.documents import Document, until_settled
from onetime.core.errors import IdempotencyConflictError, Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import Address, MessageRequest, Model, Purpose, Subject
from onetime.core.policy import LinkPolicy
from onetime.core.table import Table
from onetime.core.writes import Key, Write
from onetime.delivery.jobs import Job, JobDroppedError
from onetime.delivery.messages import Recipient
from onetime.delivery.pace import TooSoonError
from onetime.delivery.recipients import Recipients
from onetime.links.mailer import LinkIssuer, LinkMailer
from onetime.links.state import KEPT_AFTER_EXPIRY, Link, Series, Status
from onetime.links.store import LinkStore


class CreateLink(MessageRequest):
    to: Address
    subject: Subject
    purpose: Purpose = "verify"


class LinkCreated(Model):
    link_id: str


Delivery = Literal["queued", "accepted", "delivered", "failed"]


class LinkStatus(Model):
    link_id: str
    status: Status
    delivery: Delivery
    subject: str
    to: str
    purpose: str


class _Answered(Document):
    """What an Idempotency-Key has been answered with."""

    body: str = ""
    link_id: str = ""
    expires_at: int = 0


@dataclass(frozen=True)
class TeamLinks:
    issuer: LinkIssuer
    table: Table
    recipients: Recipients
    guard: MessageGuard
    policy: LinkPolicy
    root: RootKey
    clock: Clock

    def create(self, request: CreateLink, caller: Caller) -> LinkCreated:
        to = self.recipients.parse("email", request.to)
        self.recipients.require_allowed(to)
        telemetry.bind(kind="link", purpose=request.purpose, **to.log_fields(self.root))
        request = request.model_copy(update={"to": to.address})
        job = Job.asked_by(caller, "team_link", {}, now=self.clock.now(), life=self.policy.life)
        link = self.issuer.draft(job, to, "team", request.subject, purpose=request.purpose)
        try:
            return LinkCreated(
                link_id=until_settled(lambda: self._record(request, caller, job, link))
            )
        except TooSoonError as error:
            wait = error.free_at - job.created_at
            raise RefusedError(
                Refusal.SEND_LIMIT_EXCEEDED,
                f"A link was mailed to this address recently. Ask again in {wait} seconds.",
                reason="mail_pace",
                retry_after=wait,
            ) from None

    def _record(self, request: CreateLink, caller: Caller, job: Job, link: Link) -> str:
        writes: list[Write] = [job.recording()]
        # Read before the key, so that a twin which has just taken the place is seen as a twin.
        too_soon = None
        try:
            writes += self.issuer.listing(job, link, Recipient("email", request.to))
        except TooSoonError as error:
            too_soon = error

        if digest := caller.key_digest(self.root):
            key = Key(f"to#{link.recipient_id}", f"key#{digest}")
            body = self.root.digest("request", request.fingerprint())
            answered = _Answered.model_validate(self.table.get(key))
            if answered.expires_at > job.created_at:
                if answered.body != body:
                    raise IdempotencyConflictError
                return answered.link_id
            answer = {"body": body, "link_id": link.id, "expires_at": link.expires_at}
            writes.append(
                answered.model_copy(update=answer).saving(key, keep_until=link.expires_at)
            )

        if too_soon:
            raise too_soon
        self.guard.count_ask(caller, Clearance())
        self.table.transact(*writes)
        telemetry.record("challenge_requested", link=link.id)
        return link.id


def link_status(store: LinkStore, link_id: str, now: int) -> LinkStatus:
    link = store.find(link_id[:64])
    if link is None or link.to is None or link.expires_at + KEPT_AFTER_EXPIRY <= now:
        detail = "There is no such link. A link is forgotten a week after it expires."
        raise RefusedError(Refusal.NOT_FOUND, detail)
    series = store.series_of(link)
    if not series.lists(link):  # It may have been confirmed between the two reads.
        link = store.find(link.id) or link
    status = series.status_of(link, now)
    return LinkStatus(
        link_id=link.id,
        status=status,
        delivery=_delivery(link, series, status),
        subject=link.subject,
        to=str(link.to),
        purpose=link.purpose,
    )


def _delivery(link: Link, series: Series, status: Status) -> Delivery:
    if status == "confirmed" or (link.delivered and not link.bounced):
        return "delivered"
    if link.bounced:
        return "failed"
    # Stored format 1 noted only a refusal on the link itself.
    from_format_1 = "accepted" not in link.model_fields_set and status != "pending"
    if link.accepted or series.has_mailed(link) or (from_format_1 and not link.refused):
        return "accepted"
    return "queued" if status == "pending" else "failed"


def mail_team_link(mailer: LinkMailer, job: Job) -> None:
    link = mailer.store.made_by(job)
    if link is None or link.to is None:
        raise JobDroppedError("link_gone")
    mailer.mail(job, link, Recipient("email", link.to), "confirm_mail")
