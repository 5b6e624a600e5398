"""For support: the exact state behind answers that are vague on purpose, and what was sent."""

from dataclasses import dataclass, replace

from onetime.abuse.captcha import CaptchaResult, CaptchaStatus
from onetime.abuse.send_limits import SPENDER_OF_LANE, Ask, SendLimits
from onetime.accounts.account import Account, login_of
from onetime.accounts.management.open_sessions import OpenSessions, SessionView
from onetime.accounts.store import AccountStore
from onetime.accounts.support import AccountDirectory, AccountReport, AccountsSupport
from onetime.addresses.address import Address
from onetime.addresses.parsing import AddressParser
from onetime.addresses.phone_numbers import is_landline
from onetime.authenticators.support import AuthenticatorsSupport
from onetime.codes.state import Lane, LaneState
from onetime.codes.support import CodesSupport, CodeState
from onetime.core import telemetry
from onetime.core.caller import Backend
from onetime.core.channels import Channel
from onetime.core.clock import Clock, moment
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import ListRequest
from onetime.core.policy import LinkPolicy
from onetime.core.settings import Settings
from onetime.delivery.destinations import Controls, Destinations
from onetime.delivery.history import unpack
from onetime.delivery.support import DeliverySupport, RefusedRequests
from onetime.links.support import LinksSupport
from onetime.passkeys.subjects import SubjectPasskeys
from onetime.redeem.support import RedeemSupport
from onetime.support.findings import Findings, HeldBack, LookUp, RecipientReport
from onetime.support.story.telling import tell
from onetime.support.story.words import Reader

_MOST_ACCOUNTS = _MOST_SESSIONS = 20


@dataclass(frozen=True)
class Lookup:
    accounts: AccountStore
    directory: AccountDirectory
    about_accounts: AccountsSupport
    about_authenticators: AuthenticatorsSupport
    about_codes: CodesSupport
    about_delivery: DeliverySupport
    about_links: LinksSupport
    about_redeem_codes: RedeemSupport
    passkeys: SubjectPasskeys
    open_sessions: OpenSessions
    addresses: AddressParser
    destinations: Destinations
    limits: SendLimits
    link_policy: LinkPolicy
    stack: Settings
    root: RootKey
    clock: Clock

    def look_up(self, request: LookUp, asker: Backend) -> Findings:
        """Answer a lookup. The asker's scopes decide which next steps a story suggests."""
        if request.redeem_code is not None:
            self.stack.require_feature("RedeemCodes")
            code_id, report = self.about_redeem_codes.report(request.redeem_code, asker.key_name)
            findings = Findings(correlation_id=code_id, redeem_code=report)
        elif request.subject is not None:
            subject_id, app = self.about_authenticators.report(request.subject)
            passkeys = self.passkeys.listed(request.subject).items
            findings = Findings(correlation_id=subject_id, authenticator=app, passkeys=passkeys)
        elif request.login is not None:
            self.stack.require_feature("Accounts")
            findings = self._login(request.login)
        else:
            findings = self._address(request.to or "", request.country)
        shown = {each.account_id for each in [findings.account, *findings.accounts] if each}
        telemetry.record("looked_up", about=findings.correlation_id, accounts_shown=sorted(shown))
        if not request.explain:
            return findings

        now, features = moment(self.clock.now()), self.stack.features
        reader = Reader(asker.scopes, now, features, self.link_policy)
        return findings.but(story=tell(request, findings, reader))

    def _address(self, typed: str, country: str | None) -> Findings:
        to, (controls, _) = self.addresses.either(typed, country), self.destinations.read()
        holders, is_all = self.directory.some_holding(to, _MOST_ACCOUNTS)
        reports = {account.id: self._account(account, controls) for account in holders}
        owner = next((account for account in holders if login_of(to) in account.logins), None)
        # A recovery number is no login, but if only one account has it, that is the one meant.
        # An account that has only asked for the address may be anyone's.
        having = [account for account in holders if to in account.addresses]
        meant = owner or (having[0] if len(having) == 1 else None)
        return Findings(
            correlation_id=to.id(self.root),
            account=reports[owner.id] if owner else None,
            meant=reports[meant.id] if meant else None,
            accounts=list(reports.values()),
            more_accounts=not is_all,
            sessions=self._sessions(meant),
            refused=self._refused(meant, login_of(to)),
            recipients=[self._recipient(to, controls)],
        )

    def _login(self, login: str) -> Findings:
        login_id, (controls, _) = self.accounts.stored_login_id(login), self.destinations.read()
        account = self.accounts.find_recoverable(login_id)
        addresses = [Address.email(login)] if "@" in login else []
        if account:
            pending = Address.email(account.pending_email) if account.pending_email else None
            in_use = filter(None, [account.mailbox, pending, account.mobile])
            addresses = [*in_use, *account.addresses]  # Then those that were replaced.
        report = self._account(account, controls) if account else None
        return Findings(
            correlation_id=login_id,
            account=report,
            meant=report,
            sessions=self._sessions(account),
            refused=self._refused(account, login, self.accounts.readings(login)[-1]),
            recipients=[self._recipient(to, controls) for to in dict.fromkeys(addresses)],
        )

    def _refused(self, account: Account | None, *typed: str) -> list[RefusedRequests]:
        """List the refusals under any login of the account, since each has its own limits."""
        logins = [*typed, *([*account.logins, *account.replaced_logins] if account else [])]
        return self.about_delivery.refused(*map(self.accounts.login_id, logins))

    def _sessions(self, account: Account | None) -> list[SessionView]:
        sessions = self.open_sessions.page(account, ListRequest()).items if account else []
        return sessions[:_MOST_SESSIONS]

    def _account(self, account: Account, controls: Controls) -> AccountReport:
        def reaches(to: Address) -> bool:
            channels = self.about_delivery.open_channels(self._in_full(to), controls)
            return Channel.default_for(to.kind) in channels

        return self.about_accounts.report(account, reaches)

    def _recipient(self, to: Address, controls: Controls) -> RecipientReport:
        lanes = self.about_codes.lanes(to)
        codes = self.about_codes.report(to, lanes)
        delivery = self.about_delivery.report(self._in_full(to), controls)
        likely = {lane: lanes[lane] for lane in _likely_lanes(codes.code, delivery.refused)}
        return RecipientReport(
            to=to.value,
            channel=Channel.default_for(to.kind),
            correlation_id=to.id(self.root),
            held_back=self._held_back(to, likely, controls),
            **dict(codes),
            **dict(delivery),
            **dict(self.about_links.report(to, self.about_accounts.has_ended)),
        )

    def _held_back(
        self, to: Address, lanes: dict[Lane, LaneState], controls: Controls
    ) -> HeldBack | None:
        """Put a code that nobody has asked for to the real limits. Nothing is charged."""
        now, has_captcha = self.clock.now(), bool(self.stack.turnstile_site_key)
        asks = {
            lane: Ask(
                Channel.default_for(to.kind),
                to,
                SPENDER_OF_LANE[lane],
                now,
                CaptchaResult(CaptchaStatus.SOLVED if has_captcha else CaptchaStatus.NO_CAPTCHA),
                inbox=to.inbox if lane == "public" and not to.is_phone else None,
                is_code=True,
                is_repeat=state.awaits_a_confirmation(now),
                tried_at=[attempt.at for attempt in unpack(state.history)],
                surge=controls.factor(now),
            )
            for lane, state in lanes.items()
        }
        items = self.accounts.table.get_all(k for a in asks.values() for k in self.limits.keys(a))
        for lane, ask in asks.items():
            try:
                self.limits.spending(ask, items)
                self.limits.asking(ask, items)
            except RefusedError as refusal:
                return HeldBack(lane=lane, reason=refusal.reason, wait=refusal.longest_wait)
        return None

    def _in_full(self, to: Address) -> Address:
        """An account does not store whether its number is a landline."""
        return replace(to, is_landline=to.is_phone and is_landline(to.value))


def _likely_lanes(newest: CodeState | None, refused: list[RefusedRequests]) -> list[Lane]:
    """Guess where the next request will come from. A refusal does not record its lane."""
    # A request that came too soon was in a lane that has a code already.
    of_codes = (r for r in refused if r.channel and r.code != Refusal.SEND_LIMIT_EXCEEDED)
    if newest and all(refusal.at < newest.sent_at for refusal in of_codes):
        return [newest.lane]
    return ["public", "backend"]
