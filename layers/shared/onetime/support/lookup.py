"""For support: the exact state behind answers that are vague on purpose, and what was sent."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from onetime.accounts.account import Account, AccountView, login_of
from onetime.accounts.logins import Login
from onetime.accounts.store import AccountStore
from onetime.accounts.temporary_password import TemporaryPassword
from onetime.addresses.address import Address
from onetime.addresses.parsing import AddressParser
from onetime.authenticators.state import Authenticator, SubjectRecord, subject_id, subject_key
from onetime.codes.lanes import LANES, Lane
from onetime.codes.state import Condition, Ending
from onetime.codes.store import CodeStore
from onetime.core import telemetry
from onetime.core.channels import Channel
from onetime.core.clock import DAY, Clock, moment
from onetime.core.components import component
from onetime.core.keys import RootKey
from onetime.core.models import Country, Model, Request, Subject, TypedAddress
from onetime.core.policy import CodePolicy, RecoveryPolicy
from onetime.delivery.history import Handover, History
from onetime.links.store import LinkStore
from onetime.redeem.alphabets import TypedCode
from onetime.storage.table import Table
from onetime.support.redeem_lookup import RedeemCodeLookup, RedeemCodeReport

_MOST_SENDS = 50


class LookUp(Request):
    to: TypedAddress | None = None
    country: Country | None = None
    login: Login | None = None
    redeem_code: TypedCode | None = None
    subject: Subject | None = Field(None, description="One of your own users' authenticator.")

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if [self.to, self.login, self.redeem_code, self.subject].count(None) != 3:
            raise ValueError("Send one of `to`, `login`, `redeem_code` and `subject`")
        return self


class SentMessage(Model):
    at: datetime
    kind: str
    channel: Channel
    provider: str | None
    provider_id: str | None
    outcome: Literal[
        "accepted", "refused", "unknown", "delayed", "delivered", "failed", "complained"
    ]
    reason: str | None


class CodeState(Model):
    state: Literal[Condition, Ending]
    reference: str
    lane: Lane
    purpose: str
    length: int
    attempts_left: int
    expires_at: datetime


class RecipientReport(Model):
    to: str
    channel: Channel
    correlation_id: str
    code: CodeState | None = Field(description="The newest of `codes`.")
    codes: list[CodeState] = Field(description="Of every lane, oldest first.")
    resend_in: int = Field(description="Until that code's lane can send without a captcha.")
    signing_up: bool = Field(description="A sign-up link was mailed and is not yet confirmed.")
    sends: list[SentMessage] = Field(description="Of the last week, oldest first.")


class TemporaryPasswordState(Model):
    state: Condition
    issued_at: datetime
    failures: int


class AuthenticatorReport(Model):
    confirmed_at: datetime | None = Field(description="Null while no app counts.")
    awaits_confirmation: bool
    backup_codes_left: int
    misses: int = Field(description="In the last day.")
    wait: int = Field(description="Seconds until the app's codes are judged again.")

    @classmethod
    def of(cls, kept: Authenticator, now: int) -> Self | None:
        if not (kept.app or kept.on_offer(now)):
            return None
        return cls(
            confirmed_at=moment(kept.app.confirmed_at) if kept.app else None,
            awaits_confirmation=kept.on_offer(now) is not None,
            backup_codes_left=kept.app.backup_codes_left if kept.app else 0,
            misses=sum(at > now - DAY for at in kept.misses),
            wait=max(0, kept.wait_until - now),
        )


class AccountReport(AccountView):
    authenticator: AuthenticatorReport | None
    temporary_password: TemporaryPasswordState | None


class Findings(Model):
    correlation_id: str = Field(description="Search the logs for this.")
    account: AccountReport | None = None
    recipients: list[RecipientReport] = []
    redeem_code: RedeemCodeReport | None = None
    authenticator: AuthenticatorReport | None = Field(None, description="Of `subject`.")


@component
class Lookup:
    accounts: AccountStore
    codes: CodeStore
    links: LinkStore
    redeem: RedeemCodeLookup
    history: History
    table: Table
    addresses: AddressParser
    policy: CodePolicy
    recovery: RecoveryPolicy
    root: RootKey
    clock: Clock

    def look_up(self, request: LookUp) -> Findings:
        if request.redeem_code is not None:
            code_id, report = self.redeem.look_up(request.redeem_code)
            findings = Findings(correlation_id=code_id, redeem_code=report)
        elif request.subject is not None:
            findings = self._subject(request.subject)
        elif request.login is not None:
            findings = self._login(request.login)
        else:
            findings = self._address(request.to or "", request.country)
        telemetry.record("looked_up", about=findings.correlation_id)
        return findings

    def _address(self, typed: str, country: str | None) -> Findings:
        to = self.addresses.either(typed, country)
        account = self.accounts.find(self.accounts.login_id(login_of(to)))
        return Findings(
            correlation_id=to.id(self.root),
            account=self._account(account) if account else None,
            recipients=[self._recipient(to)],
        )

    def _login(self, login: str) -> Findings:
        login_id = self.accounts.stored_login_id(login)
        account = self.accounts.find(login_id)
        if account is None:
            mailbox = [self._recipient(Address.email(login))] if "@" in login else []
            return Findings(correlation_id=login_id, recipients=mailbox)
        pending = Address.email(account.pending_email) if account.pending_email else None
        addresses = filter(None, [account.mailbox, pending, account.mobile])
        return Findings(
            correlation_id=login_id,
            account=self._account(account),
            recipients=list(map(self._recipient, addresses)),
        )

    def _subject(self, subject: str) -> Findings:
        record = SubjectRecord.model_validate(self.table.get(subject_key(subject, self.root)))
        return Findings(
            correlation_id=subject_id(subject, self.root),
            authenticator=AuthenticatorReport.of(record.authenticator, self.clock.now()),
        )

    def _account(self, account: Account) -> AccountReport:
        temporary = None
        if kept := account.temporary:
            temporary = TemporaryPasswordState(
                state=self._condition(kept),
                issued_at=moment(kept.issued_at),
                failures=len(kept.failures),
            )
        return AccountReport(
            **AccountView.of(account).model_dump(),
            authenticator=AuthenticatorReport.of(account.authenticator, self.clock.now()),
            temporary_password=temporary,
        )

    def _recipient(self, to: Address) -> RecipientReport:
        recipient_id, now = to.id(self.root), self.clock.now()
        policy = self.policy.of(to.kind)
        lanes = {lane: self.codes.read(recipient_id, lane) for lane in LANES}
        codes = [
            CodeState(
                state=code.ended.how if code.ended else code.condition(policy, now),
                reference=code.reference,
                lane=lane,
                purpose=code.purpose,
                length=code.length,
                attempts_left=code.attempts_left(policy),
                expires_at=moment(code.expires_at),
            )
            for lane, state in lanes.items()
            for code in state.current_codes.values()
        ]
        codes.sort(key=lambda code: code.expires_at)
        newest = codes[-1] if codes else None
        return RecipientReport(
            to=to.value,
            channel=Channel.default_for(to.kind),
            correlation_id=recipient_id,
            code=newest,
            codes=codes,
            resend_in=lanes[newest.lane if newest else "public"].wait_to_send(
                policy, now, with_captcha=False
            ),
            signing_up=self.links.series("sign_up", recipient_id).address is not None,
            sends=[
                self._sent(to, handover)
                for handover in self.history.handovers(recipient_id, now)[-_MOST_SENDS:]
            ],
        )

    def _sent(self, to: Address, handover: Handover) -> SentMessage:
        report = self.history.latest_report(handover.provider_id) if handover.provider_id else None
        return SentMessage(
            at=moment(handover.at),
            kind=handover.kind,
            channel=handover.channel or Channel.default_for(to.kind),
            provider=handover.provider,
            provider_id=handover.provider_id,
            outcome=report.fate if report else handover.outcome.value,
            reason=(report or handover).reason,
        )

    def _condition(self, kept: TemporaryPassword) -> Condition:
        now = self.clock.now()
        if kept.works(self.recovery.failures, now):
            return "live"
        if kept.used_at is not None:
            return "used"
        return "expired" if kept.expires_at <= now else "attempts_exceeded"
