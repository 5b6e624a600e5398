"""Links for a team with its own user table: the backend asks for one."""

from pydantic import Field

from onetime.abuse.budgets import Spender
from onetime.abuse.send_limits import Ask
from onetime.addresses.address import Address
from onetime.addresses.parsing import parse_email
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.idempotency import Idempotency
from onetime.core.keys import RootKey
from onetime.core.models import MessageRequest, Model, Purpose, Subject, TypedAddress, is_none
from onetime.core.policy import LinkPolicy
from onetime.delivery.admission import Admission
from onetime.delivery.pace import TooSoonError
from onetime.links.issuer import LinkIssuer, TeamLinkWork
from onetime.links.return_urls import require_returnable
from onetime.links.state import Link
from onetime.outbox.jobs import Job
from onetime.storage.documents import Document, until_settled
from onetime.storage.table import Table
from onetime.storage.writes import Key, Write


class CreateLink(MessageRequest):
    to: TypedAddress
    subject: Subject
    purpose: Purpose = "verify"
    return_url: str | None = Field(
        None,
        max_length=2048,
        exclude_if=is_none,
        description="Offered once the link is confirmed. Its origin has to be in AllowedOrigins.",
    )


class LinkCreated(Model):
    link_id: str
    to: str = Field(description="The address in its normal form.")


class _Answered(Document):
    """What an Idempotency-Key has been answered with."""

    body: str = ""
    link_id: str = ""
    expires_at: int = 0


@component
class TeamLinks:
    issuer: LinkIssuer
    table: Table
    admission: Admission
    policy: LinkPolicy
    allowed_origins: tuple[str, ...]
    root: RootKey
    clock: Clock

    def create(self, request: CreateLink, caller: Caller) -> LinkCreated:
        to = parse_email(request.to)
        telemetry.bind(
            kind="link", channel=Channel.EMAIL, purpose=request.purpose, **to.log_fields(self.root)
        )
        if request.return_url is not None:
            require_returnable(request.return_url, caller.public_url, self.allowed_origins)
        request = request.model_copy(update={"to": to.value})
        ask = Ask(Channel.EMAIL, to, Spender.BACKEND, self.clock.now(), source=caller.source)
        place = self.admission.limits.place_at_source(ask)
        job = Job.asked_by(
            caller, TeamLinkWork(), now=ask.at, life=self.policy.life, place_at_source=place
        )
        link = self.issuer.draft(job, to, "team", request.subject, purpose=request.purpose)
        link = link.model_copy(update={"return_url": request.return_url})
        try:
            link_id = until_settled(lambda: self._record(request, caller, ask, job, link))
        except TooSoonError as error:
            wait = error.free_at - job.created_at
            with self.admission.refusals.noting("create_link", link.recipient_id):
                raise RefusedError(
                    Refusal.SEND_LIMIT_EXCEEDED,
                    f"A link was mailed to this address recently. Ask again in {wait} seconds.",
                    reason="mail_pace",
                    retry_after=wait,
                ) from None
        return LinkCreated(link_id=link_id, to=to.value)

    def _record(self, request: CreateLink, caller: Caller, ask: Ask, job: Job, link: Link) -> str:
        writes: list[Write] = [job.recording()]
        # Read the pace before the Idempotency-Key, but raise its refusal only afterwards. If a
        # simultaneous copy of this request took the turn, this one is then answered as its retry.
        too_soon = None
        try:
            writes += self.issuer.listing(job, link, Address.email(request.to))
        except TooSoonError as error:
            too_soon = error

        retry = Idempotency.of(caller, self.root, request)
        if retry.key:
            key = Key(f"to#{link.recipient_id}", f"key#{retry.key}")
            answered = _Answered.model_validate(self.table.get(key))
            if answered.expires_at > job.created_at:
                retry.require_same_body(answered.body)
                return answered.link_id
            answer = {"body": retry.body, "link_id": link.id, "expires_at": link.expires_at}
            writes.append(
                answered.model_copy(update=answer).saving(key, keep_until=link.expires_at)
            )

        self.admission.admit("create_link", [link.recipient_id], ask, caller)
        if too_soon:
            raise too_soon
        self.table.transact(*writes)
        telemetry.record("challenge_requested", link=link.id)
        return link.id
