"""The worker's side of every link and notice about an account: look it up, and send what is due."""

from collections.abc import Sequence
from dataclasses import dataclass

from onetime.accounts.account import Account
from onetime.accounts.store import AccountStore
from onetime.accounts.work import (
    ALREADY_SIGNED_UP,
    ChangeEmailWork,
    InviteWork,
    NoticeWork,
    RecoverByEmailWork,
    ResendLinkWork,
    SignUpWork,
)
from onetime.addresses.address import Address
from onetime.core import telemetry
from onetime.core.channels import Channel
from onetime.core.keys import RootKey
from onetime.core.policy import LinkPolicy, RecoveryPolicy
from onetime.delivery.courier import Courier
from onetime.delivery.pace import Pace, Rate, TooSoonError, Turn
from onetime.links.mailing import LinkIssuer, LinkMailer
from onetime.links.state import Kind, Link
from onetime.links.store import LinkStore
from onetime.outbox.jobs import (
    Job,
    JobDroppedError,
    SendAgainError,
    UndeliverableError,
    WaitForTurnError,
)
from onetime.providers.port import Outcome
from onetime.storage.table import Table, until_settled
from onetime.wording.brands import Brands
from onetime.wording.composer import Composer


@dataclass(frozen=True)
class NoticeSender:
    pace: Pace
    brands: Brands
    courier: Courier
    policy: LinkPolicy
    recovery: RecoveryPolicy
    root: RootKey

    def run(self, job: Job[NoticeWork]) -> None:
        work = job.data
        to = Address(work.channel.address_kind, work.address, work.country)
        # The notice of a replaced number says to recover by SMS, which the policy may forbid.
        is_moot = work.topic == "phone_replaced" and not self.recovery.sms
        topic = "phone_changed" if is_moot else work.topic
        self.send(job, to, topic, work.account_id, work.languages(job.locales), job.locales)

    def send(
        self,
        job: Job,
        to: Address,
        topic: str,
        account_id: str,
        locales: list[str],
        also_in: Sequence[str] = (),
    ) -> None:
        telemetry.bind(account=account_id, topic=topic)
        about = {"channel": Channel.default_for(to.kind), "account_id": account_id}
        if job.handed_over is not None:  # An earlier attempt's SMS may have gone, so do not resend.
            raise UndeliverableError("unconfirmed", about)
        if to.is_phone and _is_landline(to):  # A landline can log in, but cannot receive an SMS.
            raise UndeliverableError("landline", about)
        turn = Turn(to.id(self.root), topic, job.id, job.due_at, Rate.of_mails(self.policy))
        try:
            self.pace.take(turn)
        except TooSoonError as error:
            # A notice of a change waits its turn. A second "already signed up" adds nothing.
            if topic == ALREADY_SIGNED_UP:
                raise JobDroppedError("inbox_has_the_notice") from None
            raise WaitForTurnError(error.free_at, about) from None

        message = Composer(self.brands[job.brand]).notice(to, locales, topic, also_in=also_in)
        only_once: dict[str, int] | None = {} if to.is_phone else None
        try:
            receipt = self.courier.send(
                job, message, kind="notice", about=about, topic=topic, only_once=only_once
            ).receipt
        except WaitForTurnError:
            self.pace.refund(turn)
            raise
        if receipt.retryable or (receipt.outcome is Outcome.UNKNOWN and not to.is_phone):
            raise SendAgainError(str(receipt.reason), about)
        if receipt.outcome is Outcome.REFUSED:
            self.pace.refund(turn)
            raise UndeliverableError(str(receipt.reason), about)


def _is_landline(to: Address) -> bool:
    from onetime.addresses.phone_numbers import is_landline  # Slow to load, and rarely needed.

    return is_landline(to.value)


@dataclass(frozen=True)
class AccountMails:
    accounts: AccountStore
    links: LinkStore
    issuer: LinkIssuer
    mailer: LinkMailer
    notices: NoticeSender
    table: Table
    root: RootKey

    def sign_up(self, job: Job[SignUpWork]) -> None:
        """No account exists until its link is confirmed, so nobody can hold another's address."""
        to, account = self._by_address(job.data.email)
        # A retry may find the account that its own link has made in the meantime.
        if account is None or (account.active and self.links.made_by(job)):
            self._sign_up_link(job, to)
        elif to != account.mailbox:  # A session replaced this address, and may be a thief's.
            if not account.active:
                raise JobDroppedError("not_active")
            self._link(job, account, to, "reset", "reset_mail")
        elif account.active:
            job = job.but(brand=account.brand)
            self.notices.send(job, to, ALREADY_SIGNED_UP, account.id, account.locales)
        else:
            self._choose_a_password(job, account, "sign_up_mail")

    def resend_link(self, job: Job[ResendLinkWork]) -> None:
        to, account = self._by_address(job.data.email)
        if account:
            self._activation_link(job, account)
        elif (series := self.links.series("sign_up", to.id(self.root))).address:
            # Repeat a sign-up that was made, rather than start one for another brand.
            brands = [place.brand for place in series.places] or [job.brand]
            self._sign_up_link(job if job.brand in brands else job.but(brand=brands[-1]), to)
        else:
            raise JobDroppedError("no_account")

    def invite(self, job: Job[InviteWork]) -> None:
        account = _existing(self.accounts.get(job.data.account_id))
        if account.active and account.pending_email:  # The account logs in by phone meanwhile.
            self._new_address_link(job.but(brand=account.brand), account, account.pending_email)
        else:
            self._activation_link(job, account)

    def change_email(self, job: Job[ChangeEmailWork]) -> None:
        account = _existing(self.accounts.get(job.data.account_id))
        if account.pending_email != job.data.email:
            raise JobDroppedError("change_withdrawn")
        self._new_address_link(job, account, job.data.email)

    def _new_address_link(self, job: Job, account: Account, email: str) -> None:
        to, owner = self._by_address(email)
        if owner and (owner.id != account.id or to == account.mailbox):
            raise JobDroppedError("login_taken")
        # Any account can ask for any address, so the mail names the account that asked.
        name = " / ".join(filter(None, [account.username, account.email])) or account.phone or ""
        link = self._draft(job, account, to, "change_email")
        self.mailer.mail(job, link, to, "change_email_mail", {"account": name})

    def recover_by_email(self, job: Job[RecoverByEmailWork]) -> None:
        telemetry.bind(login=job.data.login)
        login = job.data.login
        account = _existing(self.accounts.find_recoverable(login))
        if account.status == "PENDING_EMAIL_VERIFICATION":
            self._choose_a_password(job, account, "reset_mail")  # Activation sets a password too.
            return
        named, settled = self.accounts.address_named(login, account), account.settled_mailbox
        to = named if named and not named.is_phone else account.mailbox
        to = settled if job.data.to_the_settled_inbox else to
        if not (account.active and to):
            raise JobDroppedError("no_email" if account.active else "not_active")
        if settled and settled != to and to != named:
            # The new address may be the owner's or a thief's, so mail the settled inbox too.
            work = job.data.but(to_the_settled_inbox=True)
            second = {"id": f"{job.id}-settled", "data": work, "seed": f"{job.seed}-settled"}
            self.table.transact(job.but(**second).recording())
        kind: Kind = "reset" if account.is_settled(to) else "provisional_reset"
        self._link(job, account, to, kind, "reset_mail")

    def notice(self, job: Job[NoticeWork]) -> None:
        work, to = job.data, Address.email(job.data.address)
        account = self.accounts.get(work.account_id) if work.with_a_link else None
        if not (account and account.active and account.is_settled(to) and to != account.mailbox):
            self.notices.run(job)
            return
        # Each take-back link has its own series, or a thief's next change would end the owner's.
        epoch = account.link_epoch("take_back")
        link = self.issuer.draft(job, to, "take_back", account.id, purpose=job.id, epoch=epoch)
        in_the_earlier = job.but(locales=work.languages(job.locales))
        self.mailer.mail(in_the_earlier, link, to, work.topic, also_in=job.locales)

    def describe(self, job: Job) -> dict[str, str]:
        """Name any job's message as `delivery.failed` does, without running the job."""
        if link := self.links.made_by(job):
            return link.about
        named = job.data.model_dump()
        account = self.accounts.find_recoverable(named["login"]) if "login" in named else None
        account_id = account.id if account else named.get("account_id")
        channel = named.get("channel") or (Channel.SMS if "phone" in named else Channel.EMAIL)
        return {"channel": channel} | ({"account_id": account_id} if account_id else {})

    def _by_address(self, email: str) -> tuple[Address, Account | None]:
        to = Address.email(email)
        telemetry.bind(channel=Channel.EMAIL, **to.log_fields(self.root))
        return to, self.accounts.find_recoverable(self.accounts.login_id(to.value))

    def _sign_up_link(self, job: Job, to: Address) -> None:
        link = self.issuer.draft(job, to, "sign_up", to.id(self.root))
        self.mailer.mail(job, link, to, "sign_up_mail")

    def _choose_a_password(self, job: Job, account: Account, message: str) -> None:
        """Mail an activation link, and make every such link of the account ask for a password.

        If only this link asked, anyone's resend could bring back a password that a stranger chose.
        """

        def doubt_the_password() -> None:
            old = _existing(self.accounts.get(account.id))
            if old.never_activated and not old.password_in_doubt:
                self.accounts.save(old, old.but(password_in_doubt=True))

        until_settled(doubt_the_password)
        self._activation_link(job, account, message)

    def _activation_link(self, job: Job, account: Account, message: str = "confirm_mail") -> None:
        if account.status != "PENDING_EMAIL_VERIFICATION" or account.mailbox is None:
            raise JobDroppedError("not_pending")
        message = message if account.password_hash else "invitation_mail"
        self._link(job, account, account.mailbox, "activation", message)

    def _link(self, job: Job, account: Account, to: Address, kind: Kind, message: str) -> None:
        job = job.but(locales=account.languages(job.locales), brand=account.brand)
        self.mailer.mail(job, self._draft(job, account, to, kind), to, message)

    def _draft(self, job: Job, account: Account, to: Address, kind: Kind) -> Link:
        telemetry.bind(account=account.id)
        return self.issuer.draft(job, to, kind, account.id, epoch=account.link_epoch(kind))


def _existing(account: Account | None) -> Account:
    if account is None:
        raise JobDroppedError("no_account")
    return account
