"""What owners change themselves. Each change asks who they are again."""

from pydantic import Field

from onetime.abuse.budgets import Spender
from onetime.abuse.captcha import Gate
from onetime.abuse.send_limits import Ask
from onetime.accounts.account import Account, AccountView
from onetime.accounts.devices import Devices
from onetime.accounts.owner_check import ByTheOwner, LoginProof, OwnerCheck
from onetime.accounts.passwords import Passwords
from onetime.accounts.proofs import AccountProofs
from onetime.accounts.sessions import Session, Sessions, SignedIn
from onetime.accounts.store import AccountStore, LoginTakenError
from onetime.accounts.work import ChangeEmailWork
from onetime.addresses.parsing import parse_email, parse_phone
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Accepted, MessageRequest, PublicRequest, TypedAddress
from onetime.core.policy import LinkPolicy
from onetime.delivery.admission import Admission
from onetime.outbox.jobs import Job
from onetime.storage.documents import until_settled


class ChangePassword(PublicRequest, MessageRequest):
    new_password: str = Field(repr=False)
    current_password: str | None = Field(
        None, repr=False, description="Not needed after logging in with a temporary password."
    )
    login_proof: LoginProof = None


class ChangeEmail(ByTheOwner, MessageRequest):
    email: TypedAddress


class ChangePhone(ByTheOwner, MessageRequest):
    proof: str = Field(max_length=4096, description="For the new number, purpose `change_phone`.")


@component
class SelfService:
    """Each write checks the session again, so a password change in between ends the request."""

    accounts: AccountStore
    sessions: Sessions
    devices: Devices
    owner: OwnerCheck
    passwords: Passwords
    proofs: AccountProofs
    admission: Admission
    gate: Gate
    links: LinkPolicy
    clock: Clock

    def change_password(self, request: ChangePassword, caller: Caller[SignedIn]) -> Session:
        who, proofs = caller.principal, []
        if who.session_id:
            clearance = self.gate.clearance("change_password", request.captcha_token, caller)
            proofs = self.owner.confirm(
                who, request.current_password, request.login_proof, clearance
            )
        password_hash = self.passwords.hash(request.new_password, who.account.logins)

        def attempt() -> Session:
            old = self.sessions.account_now(who)
            new = _in_the_language_of(request, old).with_password(password_hash)
            if not who.session_id:
                new = self.devices.recovered_by(new, caller)
            session, start = self.sessions.starting(new, caller)
            spending = self.proofs.spending(proofs, old, caller, "change_password")
            self.accounts.save(old, new, start, *spending)
            return session

        return until_settled(attempt)

    def change_email(self, request: ChangeEmail, caller: Caller[SignedIn]) -> Accepted:
        """Answers alike whether or not another account has the address."""
        who = caller.principal
        to = parse_email(request.email)
        clearance = self.gate.clearance("change_email", request.captcha_token, caller)
        # For each account apart, so that a stranger cannot keep the inbox's owner from asking.
        inbox = f"{who.account.id} {to.inbox}"
        ask = Ask(
            Channel.EMAIL, to, Spender.PUBLIC, self.clock.now(), clearance, caller.source, inbox
        )
        self.admission.admit("change_email", [], ask, caller)
        proofs = self.owner.confirm(who, request.password, request.login_proof, clearance)
        work, now = ChangeEmailWork(account_id=who.account_id, email=to.value), self.clock.now()
        job = Job.asked_by(caller, work, now=now, life=self.links.life, clearance=clearance)

        def attempt() -> None:
            old = self.sessions.account_now(who)
            spending = self.proofs.spending(proofs, old, caller, f"change_email {to.value}")
            self.accounts.save(old, old.asking_for_email(to.value), job.recording(), *spending)

        until_settled(attempt)
        return Accepted()

    def change_phone(self, request: ChangePhone, caller: Caller[SignedIn]) -> AccountView:
        who = caller.principal
        clearance = self.gate.clearance("change_phone", request.captcha_token, caller)
        proven = self.proofs.read(request.proof, "change_phone")
        # Asked first, because a retry's `login_proof` is of the number before.
        if self.proofs.is_retry(proven, who.account, caller, f"phone {who.account.phone_changes}"):
            return AccountView.of(who.account)
        proofs = self.owner.confirm(who, request.password, request.login_proof, clearance)
        if not proven.address.is_phone:
            raise RefusedError(Refusal.PROOF_INVALID, "This proof is not for a phone number.")
        phone = parse_phone(proven.address.value, None, landline_too=who.account.phone_login)

        def attempt() -> AccountView:
            old, now = self.sessions.account_now(who), self.clock.now()
            new = _in_the_language_of(request, old).with_phone(phone, by_session_at=now)
            # With the count in it, a retry cannot undo a later change.
            use = f"phone {new.phone_changes}"
            spending = self.proofs.spending([proven, *proofs], old, caller, use)
            try:
                self.accounts.save(old, new.but(verified_at=now), *spending)
            except LoginTakenError:  # Its `taken` is for the backend.
                detail = "Another account logs in with this number. Use another."
                raise RefusedError(Refusal.LOGIN_TAKEN, detail) from None
            return AccountView.of(new)

        return until_settled(attempt)


def _in_the_language_of(request: MessageRequest, account: Account) -> Account:
    """Notices are in the account's language, which only an explicit `locale` changes."""
    return account.but(locales=[request.locale]) if request.locale else account
