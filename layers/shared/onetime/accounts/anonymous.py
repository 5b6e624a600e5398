"""Sign-up, resend and recovery: requests that must not reveal whether an account exists.

Each only records a job, so every caller gets the same answer after the same work. A worker looks
the account up.
"""

from dataclasses import dataclass

from pydantic import Field

from onetime.abuse.message_guard import MessageGuard
from onetime.accounts.logins import Login
from onetime.accounts.store import AccountStore
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import MINUTE, Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import Accepted, Address, Channel, Country, MessageRequest, PublicRequest
from onetime.core.policy import LinkPolicy, RecoveryPolicy
from onetime.core.table import Table
from onetime.delivery.inboxes import inbox_of
from onetime.delivery.jobs import Job, spender_of
from onetime.delivery.messages import Recipient
from onetime.delivery.recipients import Recipients

_SMS_JOB_LIFE = 10 * MINUTE  # Later than that, the person has given up or asked again.


class AskForLink(PublicRequest, MessageRequest):
    email: Address


class RecoverByEmail(PublicRequest, MessageRequest):
    login: Login


class RecoverBySms(RecoverByEmail):
    phone: Address = Field(description="The account's phone number, as the person typed it.")
    country: Country | None = None


@dataclass(frozen=True)
class AnonymousRequests:
    accounts: AccountStore
    table: Table
    recipients: Recipients
    guard: MessageGuard
    links: LinkPolicy
    recovery: RecoveryPolicy
    sign_up_open: bool
    root: RootKey
    clock: Clock

    def sign_up(self, request: AskForLink, caller: Caller) -> Accepted:
        if not self.sign_up_open:
            detail = "This service takes no public sign-ups. Ask for an invitation."
            raise RefusedError(Refusal.SIGN_UP_CLOSED, detail)
        to = self._recipient("email", request.email)
        return self._record("sign_up", {"email": to.address}, request, caller, self.links.life)

    def resend_link(self, request: AskForLink, caller: Caller) -> Accepted:
        to = self._recipient("email", request.email)
        return self._record("resend_link", {"email": to.address}, request, caller, self.links.life)

    def recover_by_email(self, request: RecoverByEmail, caller: Caller) -> Accepted:
        self.recipients.require_allowed(Recipient("email", ""))
        data = {"login": self.accounts.stored_login_id(request.login)}
        return self._record("recover_by_email", data, request, caller, self.links.reset_life)

    def recover_by_sms(self, request: RecoverBySms, caller: Caller) -> Accepted:
        if not self.recovery.sms:
            detail = "This service does not recover accounts by SMS. Ask for a link by e-mail."
            raise RefusedError(Refusal.NOT_FOUND, detail)
        to = self._recipient("sms", request.phone, request.country)
        data = {"login": self.accounts.stored_login_id(request.login), "phone": to.id(self.root)}
        return self._record("recover_by_sms", data, request, caller, _SMS_JOB_LIFE)

    def _recipient(self, channel: Channel, typed: str, country: str | None = None) -> Recipient:
        to = self.recipients.parse(channel, typed, country)
        telemetry.bind(**to.log_fields(self.root))
        self.recipients.require_allowed(to)
        return to

    def _record(
        self, kind: str, data: dict[str, str], request: PublicRequest, caller: Caller, life: int
    ) -> Accepted:
        channel: Channel = "sms" if "phone" in data else "email"
        self.guard.require_may_ask(caller)
        spender = spender_of(kind, anonymous=not caller.is_backend)
        clearance = self.guard.admit(channel, spender, kind, request.captcha_token, caller)
        if "email" in data and not caller.is_backend:  # Recovery names a login, and is not counted.
            self.guard.count_inbox(inbox_of(data["email"]), clearance)
        job = Job.asked_by(caller, kind, data, now=self.clock.now(), life=life, clearance=clearance)
        self.table.transact(job.recording())
        telemetry.record("challenge_requested", job=job.id, login=data.get("login"))
        return Accepted()
