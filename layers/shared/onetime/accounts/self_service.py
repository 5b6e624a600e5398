"""What owners change themselves. Each change asks for the password again."""

from pydantic import Field

from onetime.abuse.budgets import Spender
from onetime.abuse.message_guard import MessageGuard
from onetime.accounts.account import Account, AccountView
from onetime.accounts.devices import Devices
from onetime.accounts.password_check import PasswordCheck
from onetime.accounts.passwords import Passwords
from onetime.accounts.sessions import Session, Sessions, SignedIn
from onetime.accounts.store import AccountStore
from onetime.accounts.work import ChangeEmailWork
from onetime.addresses.inboxes import inbox_of
from onetime.addresses.parsing import parse_email, parse_phone
from onetime.codes.proofs import read_proof
from onetime.core.caller import Caller
from onetime.core.channels import AddressKind, Channel
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Accepted, MessageRequest, PublicRequest, TypedAddress
from onetime.core.policy import LinkPolicy
from onetime.core.tokens import Tokens
from onetime.delivery.destinations import Destinations
from onetime.outbox.jobs import Job
from onetime.storage.documents import until_settled
from onetime.storage.table import ConditionFailedError, new_marker


class ChangePassword(PublicRequest, MessageRequest):
    new_password: str = Field(repr=False)
    current_password: str | None = Field(
        None, repr=False, description="Not needed after logging in with a temporary password."
    )


class ChangeEmail(PublicRequest, MessageRequest):
    email: TypedAddress
    password: str = Field(repr=False)


class ChangePhone(PublicRequest, MessageRequest):
    proof: str = Field(max_length=4096, description="For the new number, purpose `change_phone`.")
    password: str = Field(repr=False)


@component
class SelfService:
    """Each write checks the session again, so a password change in between ends the request."""

    accounts: AccountStore
    sessions: Sessions
    devices: Devices
    password_check: PasswordCheck
    passwords: Passwords
    tokens: Tokens
    destinations: Destinations
    guard: MessageGuard
    links: LinkPolicy
    clock: Clock

    def change_password(self, request: ChangePassword, caller: Caller[SignedIn]) -> Session:
        who = caller.principal
        if who.session_id:
            clearance = self.guard.clearance("change_password", request.captcha_token, caller)
            self.password_check.confirm(who, request.current_password, clearance)
        password_hash = self.passwords.hash(request.new_password, who.account.logins)

        def attempt() -> Session:
            old = self.sessions.account_now(who)
            new = _in_the_language_of(request, old).with_password(password_hash)
            if not who.session_id:
                new = self.devices.recovered_by(new, caller)
            session, start = self.sessions.starting(new, caller)
            self.accounts.save(old, new, start)
            return session

        return until_settled(attempt)

    def change_email(self, request: ChangeEmail, caller: Caller[SignedIn]) -> Accepted:
        """Answers alike whether or not another account has the address."""
        who = caller.principal
        to = parse_email(request.email)
        self.destinations.require_allowed(Channel.EMAIL, to)
        clearance = self.guard.admit(
            Channel.EMAIL, Spender.PUBLIC, "change_email", request.captcha_token, caller
        )
        self.password_check.confirm(who, request.password, clearance)
        # For each account apart, so that a stranger cannot keep the inbox's owner from asking.
        self.guard.count_inbox(f"{who.account.id} {inbox_of(to.value)}", clearance)
        work, now = ChangeEmailWork(account_id=who.account_id, email=to.value), self.clock.now()
        job = Job.asked_by(caller, work, now=now, life=self.links.life, clearance=clearance)

        def attempt() -> None:
            old = self.sessions.account_now(who)
            self.accounts.save(old, old.asking_for_email(to.value), job.recording())

        until_settled(attempt)
        return Accepted()

    def change_phone(self, request: ChangePhone, caller: Caller[SignedIn]) -> AccountView:
        who = caller.principal
        clearance = self.guard.clearance("change_phone", request.captcha_token, caller)
        self.password_check.confirm(who, request.password, clearance)
        proof = read_proof(request.proof, "change_phone", self.tokens)
        if proof.channel.address_kind is not AddressKind.PHONE:
            raise RefusedError(Refusal.PROOF_INVALID, "This proof is not for a phone number.")
        phone, spending = parse_phone(proof.sub, None), proof.spending(new_marker())

        def attempt() -> AccountView:
            old = self.sessions.account_now(who)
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
