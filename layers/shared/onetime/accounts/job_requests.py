"""What sign-up, resend and recovery have in common.

They only queue a job, so their answers and their timing cannot reveal whether an account exists.
The worker looks the account up.
"""

from contextlib import suppress

from onetime.abuse.budgets import Spender
from onetime.abuse.captcha import Gate
from onetime.abuse.send_limits import Ask
from onetime.accounts.devices import source_id
from onetime.accounts.work import ResendLinkWork, SignUpWork
from onetime.addresses.address import Address
from onetime.addresses.parsing import parse_email
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.keys import RootKey
from onetime.core.models import Accepted, MessageRequest, PublicRequest, TypedAddress
from onetime.delivery.addressed import addressed_listing
from onetime.delivery.admission import Admission
from onetime.outbox.jobs import Job, Work
from onetime.storage.replays import Replays
from onetime.storage.table import ConditionFailedError, Table


class AskForLink(PublicRequest, MessageRequest):
    email: TypedAddress


@component
class JobRequests:
    admission: Admission
    gate: Gate
    replays: Replays
    table: Table
    root: RootKey
    clock: Clock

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
        return self.queue(kind(email=to.value), Channel.EMAIL, to, request, caller, life=life)

    def queue(
        self,
        work: Work,
        channel: Channel,
        to: Address | None,
        request: PublicRequest,
        caller: Caller,
        *,
        life: int,
    ) -> Accepted:
        """Count the request and store its job. `to` is the address, if the request names it."""
        if to:
            telemetry.bind(channel=channel, **to.log_fields(self.root))
        names, limits = work.names(self.root), self.admission.limits
        with self.admission.refusals.noting(work.kind, *names):
            limits.require_may_ask(caller)
        replay = self.replays.of(caller, work.kind, " ".join(names), request)
        if replay.done:
            return Accepted()
        ask = Ask(
            channel,
            to,
            Spender.OWNER if work.for_owner else Spender.PUBLIC,
            self.clock.now(),
            clearance=self.gate.clearance(work.kind, request.captcha_token, caller),
            source=caller.source,
            inbox=to.inbox if to and not (work.for_owner or caller.is_backend) else None,
        )
        self.admission.admit(work.kind, names, ask, caller)
        job = Job.asked_by(
            caller,
            work,
            now=ask.at,
            life=life,
            clearance=ask.clearance,
            place_at_source=limits.place_at_source(ask),
        )
        if work.for_owner:
            job = job.model_copy(update={"asked_from": source_id(caller, self.root)})
        with suppress(ConditionFailedError):  # A simultaneous copy has stored its own.
            recording = addressed_listing(self.root).with_entries(job.recording())
            self.table.transact(*recording, *replay.recording(job.id, life=life))
        telemetry.record("challenge_requested", job=job.id)
        return Accepted()
