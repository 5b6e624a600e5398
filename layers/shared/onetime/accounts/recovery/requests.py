"""Ask to sign up, for a link again, or to recover an account.

These requests only queue a job, so neither their answers nor their timing can reveal whether an
account exists. The worker looks the account up.
"""

from contextlib import suppress
from dataclasses import dataclass

from pydantic import Field

from onetime.abuse.budgets import Spender
from onetime.abuse.captcha import CaptchaVerifier
from onetime.abuse.send_limits import Ask
from onetime.accounts.credentials.devices import source_id
from onetime.accounts.shapes import Login, LoginCountry
from onetime.accounts.store import AccountStore
from onetime.accounts.work import RecoverByEmailWork, RecoverBySmsWork, ResendLinkWork, SignUpWork
from onetime.addresses.address import Address
from onetime.addresses.parsing import parse_email
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import MINUTE, Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import Accepted, Country, MessageRequest, PublicRequest, TypedAddress
from onetime.core.policy import Policy
from onetime.core.settings import Settings
from onetime.delivery.admission import Admission
from onetime.delivery.history import addressed_listing
from onetime.outbox.jobs import Job, Work
from onetime.storage.replays import Replays
from onetime.storage.table import ConditionFailedError, Table

_SMS_JOB_LIFE = 10 * MINUTE  # Later than that, the person has given up or asked again.


class AskForLink(PublicRequest, MessageRequest):
    email: TypedAddress


class RecoverByEmail(PublicRequest, MessageRequest):
    login: Login
    country: LoginCountry = None


class RecoverBySms(PublicRequest, MessageRequest):
    login: Login
    phone: TypedAddress = Field(description="The account's phone number, as the person typed it.")
    country: Country | None = None


@dataclass(frozen=True)
class AccountRequests:
    accounts: AccountStore
    admission: Admission
    captchas: CaptchaVerifier
    replays: Replays
    table: Table
    policy: Policy
    stack: Settings
    root: RootKey
    clock: Clock

    def sign_up(self, request: AskForLink, caller: Caller) -> Accepted:
        """No account exists until the mailed link is confirmed."""
        if not self.stack.public_sign_up:
            detail = "This service takes no public sign-ups. Ask for an invitation."
            raise RefusedError(Refusal.SIGN_UP_CLOSED, detail)
        return self._queue_link(SignUpWork, request, caller)

    def resend_link(self, request: AskForLink, caller: Caller) -> Accepted:
        """Ask again for the link of a sign-up or an invitation."""
        return self._queue_link(ResendLinkWork, request, caller)

    def recover_by_email(self, request: RecoverByEmail, caller: Caller) -> Accepted:
        login = self.accounts.stored_login_id(request.login, request.country)
        telemetry.bind(login=login)
        work, life = RecoverByEmailWork(login=login), self.policy.links.reset_life
        return self._queue(work, Channel.EMAIL, None, request, caller, life=life)

    def recover_by_sms(self, request: RecoverBySms, caller: Caller) -> Accepted:
        """The worker texts a temporary password if the login and the number match."""
        if not self.policy.recovery.sms:
            detail = "This service does not recover accounts by SMS. Use e-mail, or ask support."
            raise RefusedError(Refusal.NOT_FOUND, detail)
        with self.admission.noting_a_landline(RecoverBySmsWork.kind, caller):
            to = self.accounts.addresses.phone(request.phone, request.country)
        login = self.accounts.stored_login_id(request.login, request.country)
        telemetry.bind(login=login)
        work = RecoverBySmsWork(login=login, phone=to.id(self.root))
        return self._queue(work, Channel.SMS, to, request, caller, life=_SMS_JOB_LIFE)

    def _queue_link(
        self, kind: type[SignUpWork | ResendLinkWork], request: AskForLink, caller: Caller
    ) -> Accepted:
        """Queue a mail to an address that the caller chose, under that inbox's rate limit."""
        to, life = parse_email(request.email), self.policy.links.life
        return self._queue(kind(email=to.value), Channel.EMAIL, to, request, caller, life=life)

    def _queue(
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
            captcha=self.captchas.verify(work.kind, request.captcha_token, caller),
            source=caller.source,
            inbox=to.inbox if to and not (work.for_owner or caller.is_backend) else None,
        )
        self.admission.admit(work.kind, names, ask, caller)
        job = Job.asked_by(
            caller,
            work,
            now=ask.at,
            life=life,
            captcha=ask.captcha,
            place_at_source=limits.place_at_source(ask),
        ).but(asked_from=source_id(caller, self.root))
        with suppress(ConditionFailedError):  # A simultaneous copy has stored its own job.
            recording = addressed_listing(self.root).with_entries(job.recording())
            self.table.transact(*recording, *replay.recording(job.id, life=life))
        telemetry.record("challenge_requested", job=job.id)
        return Accepted()
