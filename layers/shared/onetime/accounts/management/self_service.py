"""Owners change their password, e-mail address or number, each time proving who they are."""

import secrets
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field

from onetime.abuse.budgets import Spender
from onetime.abuse.captcha import CaptchaResult, CaptchaVerifier
from onetime.abuse.send_limits import Ask
from onetime.accounts.account import Account, PasswordChange
from onetime.accounts.announcements import OWNER, RECOVERY, Cause, telling_other_holders
from onetime.accounts.credentials.devices import Devices
from onetime.accounts.credentials.passwords import Passwords
from onetime.accounts.credentials.proofs import AccountProofs, Evidence, addresses_in
from onetime.accounts.login.chains import LoggedIn
from onetime.accounts.login.ending import SecondFactor
from onetime.accounts.login.sessions import Session, Sessions, SignedIn, ended_session
from onetime.accounts.management.owner_check import (
    ChangeOfAddress,
    OwnerCheck,
    WithoutAPassword,
    require_settled,
)
from onetime.accounts.shapes import AccountView
from onetime.accounts.store import AccountStore, LoginTakenError
from onetime.accounts.work import ChangeEmailWork
from onetime.addresses.address import Address
from onetime.addresses.parsing import parse_email, parse_phone
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.errors import IdempotencyConflictError, Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import Accepted, MessageRequest, TypedAddress
from onetime.core.policy import LinkPolicy
from onetime.delivery.admission import Admission
from onetime.outbox.jobs import Job
from onetime.storage.replays import Replay, Replays
from onetime.storage.table import until_settled
from onetime.storage.writes import Put


class ChangePassword(WithoutAPassword, MessageRequest):
    new_password: str = Field(repr=False)
    current_password: str | None = Field(
        None, repr=False, description="Not needed after logging in with a temporary password."
    )


class ChangeEmail(ChangeOfAddress, MessageRequest):
    email: TypedAddress | None = Field(description="Null withdraws a change that is pending.")


class ChangePhone(ChangeOfAddress, MessageRequest):
    proof: str = Field(max_length=4096, description="For the new number, purpose `change_phone`.")


class _Vouched(NamedTuple):
    """The account after a change of address's proofs, and whether they settle the change."""

    account: Account
    settles: bool
    spending: list[Put]


@dataclass(frozen=True)
class SelfService:
    """Each write checks the session again, so a password change in between ends the request."""

    accounts: AccountStore
    sessions: Sessions
    devices: Devices
    owner: OwnerCheck
    passwords: Passwords
    proofs: AccountProofs
    admission: Admission
    captchas: CaptchaVerifier
    second_factor: SecondFactor
    replays: Replays
    links: LinkPolicy
    root: RootKey
    clock: Clock

    def change_password(self, request: ChangePassword, caller: Caller[SignedIn]) -> Session:
        who, proofs = caller.principal, []
        if who.has_ended:
            return self._repeat_the_change(request, who.account, caller)
        if who.session_id:
            captcha = self.captchas.verify("change_password", request.captcha_token, caller)
            proofs = self.owner.confirm(who, request.current_password, request, captcha)
        password_hash = self.passwords.hash(request.new_password, who.account.logins)

        def attempt() -> Session:
            try:
                old = self.sessions.account_now(who)
            except RefusedError as error:  # A copy of this request may have changed the password.
                if error.code is not Refusal.UNAUTHORIZED:
                    raise
                return self._repeat_the_change(request, self.accounts.get(who.account_id), caller)
            new = _in_the_language_of(request, self._with_password(old, password_hash, caller))
            seed = secrets.token_urlsafe(32)
            if named := self._request_digest(caller):
                new = new.but(password_change=PasswordChange(request=named, seed=seed, at=old.now))
            session, start = self._session_after(new, seed, caller, old.now)
            spending = self.proofs.spending(proofs, old, caller, "change_password")
            cause = Cause(OWNER if who.session_id else RECOVERY)
            self.accounts.save(old, new, *start, *spending, cause=cause)
            return session

        return until_settled(attempt)

    def change_email(self, request: ChangeEmail, caller: Caller[SignedIn]) -> Accepted:
        """Ask for a new address. The answer does not show whether another account has it."""
        who, to = caller.principal, None if request.email is None else parse_email(request.email)
        if self.replays.of(caller, "change_email", who.account_id, request).done:
            return Accepted()
        captcha = self.captchas.verify("change_email", request.captcha_token, caller)
        jobs = [self._admit_mail(to, request, captcha, caller)] if to else []
        proofs = self.owner.confirm(who, request.password, request, captcha)

        def ask_for_it(replay: Replay) -> None:
            old, email = self.sessions.account_now(who), to.value if to else None
            use = f"change_email {email}"
            new, settles, spending = self._vouch(old, request, proofs, caller, use)
            if to and to == old.mailbox and settles:
                new = new.with_email(email)
            new = new.asking_for_email(email, settles=settles, until=old.now + self.links.life)
            mailing = (job.recording() for job in jobs)
            self.accounts.save(old, new, *mailing, *spending, *replay.recording(old.id))

        self.replays.run(
            caller, "change_email", who.account_id, request, first=ask_for_it, again=lambda _: None
        )
        return Accepted()

    def _admit_mail(
        self, to: Address, request: ChangeEmail, captcha: CaptchaResult, caller: Caller[SignedIn]
    ) -> Job:
        who = caller.principal
        # The inbox's limit is per account, so that a stranger cannot use up its owner's.
        inbox, now = f"{who.account.id} {to.inbox}", self.clock.now()
        ask = Ask(Channel.EMAIL, to, Spender.PUBLIC, now, captcha, caller.source, inbox)
        self.admission.admit("change_email", [], ask, caller)
        work = ChangeEmailWork(account_id=who.account_id, email=to.value)
        job = Job.asked_by(caller, work, now=now, life=self.links.life, captcha=captcha)
        return job.but(brand=request.brand or who.account.brand)

    def change_phone(self, request: ChangePhone, caller: Caller[SignedIn]) -> AccountView:
        who = caller.principal
        captcha = self.captchas.verify("change_phone", request.captcha_token, caller)
        proven = self.proofs.read(request.proof, "change_phone")
        # Look for a retry first, because its `login_proof` is for the number that it replaced.
        if self.replays.of(caller, "change_phone", who.account_id, request).done:
            return AccountView.of(who.account)
        proofs = self.owner.confirm(who, request.password, request, captcha)
        if not proven.address.is_phone:
            raise RefusedError(Refusal.PROOF_INVALID, "This proof is not for a phone number.")
        phone = parse_phone(proven.address.value, None, landline_too=who.account.phone_login)

        def change(replay: Replay) -> AccountView:
            old = self.sessions.account_now(who)
            new, settles, spending = self._vouch(old, request, [proven, *proofs], caller, "phone")
            # The number that vouches for the change may be the one that it drops.
            telling = list(telling_other_holders(old, new, self.root))
            new = _in_the_language_of(request, new).with_phone(phone, settled=settles)
            new = new.having_proved(phone)
            try:
                self.accounts.save(old, new, *spending, *telling, *replay.recording(old.id))
            except LoginTakenError:  # Hide `taken`, which gives the other account's id.
                detail = "Another account logs in with this number. Use another."
                raise RefusedError(Refusal.LOGIN_TAKEN, detail) from None
            return AccountView.of(new)

        def again(account_id: str) -> AccountView:
            return AccountView.of(self.sessions.account_now(who))

        return self.replays.run(
            caller, "change_phone", who.account_id, request, first=change, again=again
        )

    def _vouch(
        self,
        account: Account,
        request: ChangeOfAddress,
        proofs: list[Evidence],
        caller: Caller,
        use: str,
    ) -> _Vouched:
        """A change is settled at once if it also proves a settled address or a second factor."""
        if request.owner_proof is not None:
            proven = self.proofs.read(request.owner_proof, "owner")
            require_settled(account, proven.address)
            proofs = [*proofs, proven]
        spending = self.proofs.spending(proofs, account, caller, use)
        if request.code and account.authenticator.app is None:
            detail = "This account has no authenticator. Leave `code` out."
            raise RefusedError(Refusal.INVALID_REQUEST, detail)
        settled = list(filter(account.is_settled, addresses_in(proofs)))
        if request.code:
            account = self.second_factor.passed(account, request.code, caller, use)
        settles = bool(settled or request.code or request.passkey)
        return _Vouched(account.having_proved(*settled), settles, spending)

    def _with_password(self, old: Account, password_hash: str, caller: Caller[SignedIn]) -> Account:
        opener = caller.principal.opened_by
        if opener == "login":
            return old.with_password(password_hash)
        if opener == "settled_number":
            used, new = old.temporary, old.taken_back(password_hash)
        else:
            used, new = old.provisional_temporary, old.with_password(password_hash)
        return self.devices.recovered_by(new, caller, used.asked_from if used else None)

    def _repeat_the_change(
        self, request: ChangePassword, account: Account | None, caller: Caller[SignedIn]
    ) -> Session:
        """Answer the retry of a change of password, whose token that change has ended."""
        change = account and account.password_change
        if account is None or not change or change.request != self._request_digest(caller):
            raise ended_session()
        session, start = self._session_after(account, change.seed, caller, change.at)
        if not self.sessions.is_as_it_started(start):
            raise ended_session()
        # Whoever has the token and the key could test passwords here, so it counts as a guess.
        counter = f"retry {account.epoch}"
        if not self.owner.password_check.is_right(
            account, request.new_password, counter, CaptchaResult()
        ):
            raise IdempotencyConflictError
        return session

    def _request_digest(self, caller: Caller) -> str | None:
        key = caller.idempotency_key
        return key and self.root.digest("password-change", key, caller.session_token)

    def _session_after(
        self, account: Account, seed: str, caller: Caller[SignedIn], at: int
    ) -> tuple[Session, list[Put]]:
        """Derive the new session. The seed is stored, so mix in the old token, which is not."""
        who, seed = caller.principal, f"{seed} {caller.session_token}"
        login = LoggedIn(
            at=who.logged_in_at or at, methods=who.methods, user_agent=caller.user_agent
        )
        return self.sessions.starting(account, caller, login, now=at, seed=seed)


def _in_the_language_of(request: MessageRequest, account: Account) -> Account:
    """Notices are in the account's language, which only an explicit `locale` changes."""
    return account.but(locales=[request.locale]) if request.locale else account
