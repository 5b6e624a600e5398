"""What sign-up, resend and recovery have in common.

They only queue a job, so their answers and their timing cannot reveal whether an account exists.
The worker looks the account up.
"""

from onetime.abuse.message_guard import MessageGuard
from onetime.accounts.work import ResendLinkWork, SignUpWork
from onetime.addresses.address import Address
from onetime.addresses.inboxes import inbox_of
from onetime.addresses.parsing import parse_email
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.keys import RootKey
from onetime.core.models import Accepted, MessageRequest, PublicRequest, TypedAddress
from onetime.delivery.addressed import addressed_listing
from onetime.delivery.destinations import Destinations
from onetime.outbox.jobs import Job, Work
from onetime.storage.table import Table


class AskForLink(PublicRequest, MessageRequest):
    email: TypedAddress


@component
class JobRequests:
    destinations: Destinations
    guard: MessageGuard
    table: Table
    root: RootKey
    clock: Clock

    def require_allowed(self, channel: Channel, to: Address | None = None) -> None:
        """Refuse a message that this stack would not send, whoever has the address."""
        if to:
            telemetry.bind(channel=channel, **to.log_fields(self.root))
        self.destinations.require_allowed(channel, to)

    def queue_link(
        self,
        kind: type[SignUpWork | ResendLinkWork],
        request: AskForLink,
        caller: Caller,
        *,
        life: int,
    ) -> Accepted:
        """Queue a mail to an address of the caller's choosing, which counts for its inbox."""
        to = parse_email(request.email)
        self.require_allowed(Channel.EMAIL, to)
        work, inbox = kind(email=to.value), inbox_of(to.value)
        return self.queue(work, Channel.EMAIL, request, caller, life=life, inbox=inbox)

    def queue(
        self,
        work: Work,
        channel: Channel,
        request: PublicRequest,
        caller: Caller,
        *,
        life: int,
        inbox: str | None = None,
    ) -> Accepted:
        """Count the request, against `inbox` too if it is a public one, and store its job."""
        self.guard.require_may_ask(caller)
        spender = work.spender(anonymous=not caller.is_backend)
        clearance = self.guard.admit(channel, spender, work.kind, request.captcha_token, caller)
        self.guard.count_inbox(None if caller.is_backend else inbox, clearance)
        job = Job.asked_by(caller, work, now=self.clock.now(), life=life, clearance=clearance)
        self.table.transact(*addressed_listing(self.root).with_entries(job.recording()))
        telemetry.record("challenge_requested", job=job.id)
        return Accepted()
