"""What owners change themselves. Each change asks for the password again."""

from dataclasses import dataclass

from pydantic import Field

from onetime.abuse.budgets import Spender
from onetime.abuse.message_guard import MessageGuard
from onetime.accounts.account import Account, AccountView
from onetime.accounts.devices import Devices
from onetime.accounts.login import Authenticator
from onetime.accounts.passwords import Passwords
from onetime.accounts.sessions import Session, Sessions
from onetime.accounts.store import AccountStore
from onetime.codes.proofs import read_proof
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.documents import until_settled
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Accepted, Address, MessageRequest, PublicRequest
from onetime.core.policy import LinkPolicy
from onetime.core.table import ConditionFailedError, new_marker
from onetime.core.tokens import Audience
from onetime.delivery.inboxes import inbox_of
from onetime.delivery.jobs import Job
from onetime.delivery.recipients import Recipients


class ChangePassword(PublicRequest, MessageRequest):
    new_password: str = Field(repr=False)
    current_password: str | None = Field(
        None, repr=False, description="Not needed after logging in with a temporary password."
    )


class ChangeEmail(PublicRequest, MessageRequest):
    email: Address
    password: str = Field(repr=False)


class ChangePhone(PublicRequest, MessageRequest):
    proof: str = Field(max_length=4096, description="For the new number, purpose `change_phone`.")
    password: str = Field(repr=False)


@dataclass(frozen=True)
class SelfService:
    """Each write authenticates afresh, so a password change in between ends the request too."""

    accounts: AccountStore
    sessions: Sessions
    devices: Devices
    authenticator: Authenticator
    passwords: Passwords
    recipients: Recipients
    guard: MessageGuard
    links: LinkPolicy
    clock: Clock

    def change_password(self, request: ChangePassword, caller: Caller) -> Session:
        audiences = Audience.SESSION, Audience.PASSWORD_CHANGE
        bearer = self.sessions.bearer(caller, *audiences)
        if bearer.session_id:
            clearance = self.guard.gate.clearance("change_password", request.captcha_token, caller)
            self.authenticator.confirm_password(bearer, request.current_password, clearance)
        password_hash = self.passwords.hash(request.new_password, bearer.account.logins)

        def attempt() -> Session:
            old = self.sessions.bearer(caller, *audiences).account
            new = _in_the_language_of(request, old).with_password(password_hash)
            if not bearer.session_id:
                new = self.devices.recovered_by(new, caller)
            session, start = self.sessions.starting(new, caller)
            self.accounts.save(old, new, start)
            return session

        return until_settled(attempt)

    def change_email(self, request: ChangeEmail, caller: Caller) -> Accepted:
        """Answers alike whether or not another account has the address."""
        bearer = self.sessions.bearer(caller, Audience.SESSION)
        to = self.recipients.parse("email", request.email)
        self.recipients.require_allowed(to)
        clearance = self.guard.admit(
            "email", Spender.PUBLIC, "change_email", request.captcha_token, caller
        )
        self.authenticator.confirm_password(bearer, request.password, clearance)
        # For each account apart, so that a stranger cannot keep the inbox's owner from asking.
        self.guard.count_inbox(f"{bearer.account.id} {inbox_of(to.address)}", clearance)
        data = {"account_id": bearer.account.id, "email": to.address}
        job = Job.asked_by(
            caller,
            "change_email",
            data,
            now=self.clock.now(),
            life=self.links.life,
            clearance=clearance,
        )

        def attempt() -> None:
            old = self.sessions.authenticate(caller)
            self.accounts.save(old, old.asking_for_email(to.address), job.recording())

        until_settled(attempt)
        return Accepted()

    def change_phone(self, request: ChangePhone, caller: Caller) -> AccountView:
        bearer = self.sessions.bearer(caller, Audience.SESSION)
        clearance = self.guard.gate.clearance("change_phone", request.captcha_token, caller)
        self.authenticator.confirm_password(bearer, request.password, clearance)
        proof = read_proof(request.proof, "change_phone", self.sessions.tokens)
        if proof.channel != "sms":
            raise RefusedError(Refusal.PROOF_INVALID, "This proof is not for a phone number.")
        phone, spending = self.recipients.parse("sms", proof.sub), proof.spending(new_marker())

        def attempt() -> AccountView:
            old = self.sessions.authenticate(caller)
            new = (
                _in_the_language_of(request, old)
                .with_phone(phone)
                .but(verified_at=self.clock.now())
            )
            try:
                self.accounts.save(old, new, spending)
            except ConditionFailedError as error:
                if spending.key not in error.found:
                    raise
                detail = "This proof has been used. Verify the number again."
                raise RefusedError(Refusal.PROOF_INVALID, detail, reason="proof:used") from None
            return AccountView.of(new)

        return until_settled(attempt)


def _in_the_language_of(request: MessageRequest, account: Account) -> Account:
    """Notices are in the account's language, which only an explicit `locale` changes."""
    return account.but(locales=[request.locale]) if request.locale else account
