"""For support: the exact state behind answers that are vague on purpose, and what was sent."""

from collections.abc import Callable
from datetime import datetime
from typing import Self

from pydantic import Field, model_validator

from onetime.accounts.account import Account, login_of
from onetime.accounts.directory import AccountDirectory
from onetime.accounts.logins import Login
from onetime.accounts.store import AccountStore
from onetime.accounts.temporary_password import TemporaryPassword
from onetime.accounts.view import AccountView
from onetime.addresses.address import Address
from onetime.addresses.parsing import AddressParser
from onetime.authenticators.state import SubjectRecord, subject_id, subject_key
from onetime.codes.state import LANES, Code, Condition, LaneState, lane_key
from onetime.core import telemetry
from onetime.core.caller import Backend
from onetime.core.channels import Channel
from onetime.core.clock import Clock, moment
from onetime.core.components import component
from onetime.core.keys import RootKey
from onetime.core.models import Country, Request, Subject, TypedAddress
from onetime.core.policy import CodePolicy, RecoveryPolicy
from onetime.delivery.addressed import addressed_listing, addressed_to
from onetime.delivery.destinations import CONTROLS_KEY, Controls, Routes
from onetime.delivery.history import Handover, History
from onetime.delivery.refusals import Refusals
from onetime.links.state import Link
from onetime.links.store import LinkStore
from onetime.outbox.jobs import Job
from onetime.redeem.alphabets import TypedCode
from onetime.storage.lists import Lists
from onetime.storage.table import Table
from onetime.support.findings import (
    AccountReport,
    AuthenticatorReport,
    BlockInForce,
    CodeState,
    CodeUse,
    Findings,
    LinkReport,
    RecipientReport,
    RedeemCodeReport,
    RefusedRequests,
    SentMessage,
    TemporaryPasswordState,
)

_MOST_SENDS = _MOST_REFUSALS = _MOST_LINKS = 50
_MOST_ACCOUNTS = 20


class LookUp(Request):
    to: TypedAddress | None = None
    country: Country | None = None
    login: Login | None = None
    redeem_code: TypedCode | None = None
    subject: Subject | None = Field(None, description="One of your own users' authenticator.")
    explain: bool = Field(False, description="Add `story`: a timeline, and the next step.")

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if [self.to, self.login, self.redeem_code, self.subject].count(None) != 3:
            raise ValueError("Send one of `to`, `login`, `redeem_code` and `subject`")
        return self


@component
class Lookup:
    accounts: AccountStore
    links: LinkStore
    redeem_code: Callable[[str, str], tuple[str, RedeemCodeReport | None]]
    """Takes one as typed and the key's name, and returns its id in the logs and its report."""
    history: History
    refusals: Refusals
    routes: Routes
    directory: AccountDirectory
    lists: Lists
    table: Table
    addresses: AddressParser
    policy: CodePolicy
    recovery: RecoveryPolicy
    root: RootKey
    clock: Clock

    def look_up(self, request: LookUp, asker: Backend) -> Findings:
        """A story's next steps depend on the asker's scopes."""
        if request.redeem_code is not None:
            code_id, report = self.redeem_code(request.redeem_code, asker.key_name)
            findings = Findings(correlation_id=code_id, redeem_code=report)
        elif request.subject is not None:
            findings = self._subject(request.subject)
        elif request.login is not None:
            findings = self._login(request.login)
        else:
            findings = self._address(request.to or "", request.country)
        telemetry.record("looked_up", about=findings.correlation_id)
        if not request.explain:
            return findings
        # Imported here, so that a cold start does not pay for wording that may not be asked for.
        from onetime.support.story.telling import tell

        story = tell(request, findings, asker.scopes, moment(self.clock.now()))
        return findings.model_copy(update={"story": story})

    def _address(self, typed: str, country: str | None) -> Findings:
        to = self.addresses.either(typed, country)
        holders, is_all = self.directory.some_holding(to, _MOST_ACCOUNTS)
        owner = next((account for account in holders if login_of(to) in account.logins), None)
        return Findings(
            correlation_id=to.id(self.root),
            account=self._account(owner) if owner else None,
            accounts=list(map(self._account, holders)),
            more_accounts=not is_all,
            refused=self._refused(self.accounts.login_id(login_of(to))),
            recipients=[self._recipient(to)],
        )

    def _login(self, login: str) -> Findings:
        login_id = self.accounts.stored_login_id(login)
        account = self.accounts.find_recoverable(login_id)
        logins = [self.accounts.readings(login)[-1], *(account.logins if account else [])]
        refused = self._refused(login_id, *map(self.accounts.login_id, logins))
        if account is None:
            mailbox = [self._recipient(Address.email(login))] if "@" in login else []
            return Findings(correlation_id=login_id, refused=refused, recipients=mailbox)
        pending = Address.email(account.pending_email) if account.pending_email else None
        addresses = filter(None, [account.mailbox, pending, account.mobile])
        return Findings(
            correlation_id=login_id,
            account=self._account(account),
            refused=refused,
            recipients=list(map(self._recipient, addresses)),
        )

    def _refused(self, *digests: str) -> list[RefusedRequests]:
        items = [item for digest in set(digests) for item in self.refusals.recent(digest)]
        newest = sorted(items, key=lambda item: item["at"])[-_MOST_REFUSALS:]
        return [RefusedRequests.model_validate(i | {"code": i["code"] or None}) for i in newest]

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
        items = self.table.get_all(lane_key(recipient_id, lane) for lane in LANES)
        lanes = {lane: LaneState.of(items[lane_key(recipient_id, lane)]) for lane in LANES}
        codes = [
            CodeState(
                **_use_of(code).model_dump(),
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
        # Entries of finished jobs stay for a while, so more are read than are shown.
        addressed, is_all = self.lists.first(
            addressed_to(recipient_id), addressed_listing(self.root), 999
        )
        links = sorted((i for i in addressed if "issued_at" in i), key=lambda i: i["issued_at"])
        due = [Job.model_validate(i).due_at for i in addressed if "issued_at" not in i]
        return RecipientReport(
            to=to.value,
            channel=Channel.default_for(to.kind),
            correlation_id=recipient_id,
            code=newest,
            codes=codes,
            replaced_codes=[
                _use_of(code)
                for state in lanes.values()
                for name, code in state.codes.items()
                if name not in state.current_codes
            ],
            earlier_confirmations=list(filter(None, map(_earlier_confirmation, lanes.values()))),
            blocks=self._blocks(to),
            resend_in=lanes[newest.lane if newest else "public"].wait_to_send(
                policy, now, with_captcha=False
            ),
            signing_up=self.links.series("sign_up", recipient_id).address is not None,
            sends=[
                self._sent(to, handover)
                for handover in self.history.handovers(recipient_id, now)[-_MOST_SENDS:]
            ],
            refused=self._refused(recipient_id),
            links=[self._link(Link.model_validate(link)) for link in links[-_MOST_LINKS:]],
            more_links=not is_all or len(links) > _MOST_LINKS,
            waiting=len(due),
            next_due_at=moment(min(due)) if due else None,
        )

    def _link(self, link: Link) -> LinkReport:
        now = self.clock.now()
        works = (
            link.expires_at > now and self.links.series_of(link).status_of(link, now) == "pending"
        )
        if works and link.account_id:
            account = self.accounts.get(link.account_id)
            works = account is not None and account.link_epoch(link.kind) == link.epoch
        return LinkReport.model_validate(link.model_dump() | {"link_id": link.id, "works": works})

    def _blocks(self, to: Address) -> list[BlockInForce]:
        """A channel with no route is refused before any block, so lifting one would not help."""
        routed = [c for c in Channel if to.takes(c) and self.routes.to(c, to.country)]
        blocks = Controls.model_validate(self.table.get(CONTROLS_KEY)).in_force(self.clock.now())
        return [
            BlockInForce.model_validate(block.model_dump())
            for block in blocks.values()
            if any(block.covers(channel, to) for channel in routed)
        ]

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
            link_id=(handover.about or {}).get("link_id"),
            topic=handover.topic,
        )

    def _condition(self, kept: TemporaryPassword) -> Condition:
        now = self.clock.now()
        if kept.works(self.recovery.failures, now):
            return "live"
        if kept.used_at is not None:
            return "used"
        return "expired" if kept.expires_at <= now else "attempts_exceeded"


def _use_of(code: Code) -> CodeUse:
    last_guess_at = moment(code.guessed_at) if code.guesses else None
    return CodeUse(
        sent_at=moment(code.send.at),
        wrong_guesses=len(code.guesses) - code.used,
        last_guess_at=last_guess_at,
        confirmed_at=last_guess_at if code.used else None,
    )


def _earlier_confirmation(state: LaneState) -> datetime | None:
    """Return the lane's last confirmation of a code that it no longer holds.

    An erased lane keeps that time for its limits. It has no codes, and shows nothing.
    """
    is_of_a_held_code = any(
        c.used and c.guessed_at == state.confirmed_at for c in state.codes.values()
    )
    is_shown = state.confirmed_at and state.codes and not is_of_a_held_code
    return moment(state.confirmed_at) if is_shown else None
