"""The worker's side of every mail about an account: look it up, and decide what is due."""

from dataclasses import dataclass

from onetime.accounts.account import Account
from onetime.accounts.notices import NoticeSender
from onetime.accounts.store import AccountStore
from onetime.core import telemetry
from onetime.core.keys import RootKey
from onetime.delivery.jobs import Job, JobDroppedError
from onetime.delivery.messages import Recipient
from onetime.links.mailer import LinkMailer
from onetime.links.state import Kind


@dataclass(frozen=True)
class AccountMails:
    accounts: AccountStore
    mailer: LinkMailer
    notices: NoticeSender
    root: RootKey

    def sign_up(self, job: Job) -> None:
        """No account exists until its link is confirmed, so nobody can hold another's address."""
        to, account = self._by_address(job)
        # A retry may find the account that its own link has made in the meantime.
        if account is None or (account.active and self.mailer.issuer.store.made_by(job)):
            self._sign_up_link(job, to)
        elif account.active:
            self.notices.send(job, to, "already_signed_up", account.id)
        else:
            self._activation_link(job, account)

    def resend_link(self, job: Job) -> None:
        to, account = self._by_address(job)
        if account:
            self._activation_link(job, account)
        elif self.mailer.issuer.store.series("sign_up", to.id(self.root)).address:
            self._sign_up_link(job, to)
        else:
            raise JobDroppedError("no_account")

    def invite(self, job: Job) -> None:
        self._activation_link(job, _existing(self.accounts.get(job.data["account_id"])))

    def change_email(self, job: Job) -> None:
        account = _existing(self.accounts.get(job.data["account_id"]))
        if account.pending_email != job.data["email"]:
            raise JobDroppedError("change_withdrawn")
        to, owner = self._by_address(job)
        if owner:
            raise JobDroppedError("login_taken")
        self._link(job, account, to, "change_email", "change_email_mail")

    def recover_by_email(self, job: Job) -> None:
        account = _existing(self.accounts.find(job.data["login"]))
        if not account.active or account.mailbox is None:
            raise JobDroppedError("no_email" if account.active else "not_active")
        self._link(job, account, account.mailbox, "reset", "reset_mail")

    def _by_address(self, job: Job) -> tuple[Recipient, Account | None]:
        to = Recipient("email", job.data["email"])
        telemetry.bind(**to.log_fields(self.root))
        return to, self.accounts.find(self.accounts.login_id(to.address))

    def _sign_up_link(self, job: Job, to: Recipient) -> None:
        link = self.mailer.issuer.draft(job, to, "sign_up", to.id(self.root))
        self.mailer.mail(job, link, to, "sign_up_mail")

    def _activation_link(self, job: Job, account: Account) -> None:
        if account.status != "PENDING_EMAIL_VERIFICATION" or account.mailbox is None:
            raise JobDroppedError("not_pending")
        message = "confirm_mail" if account.password_hash else "invitation_mail"
        self._link(job, account, account.mailbox, "activation", message)

    def _link(self, job: Job, account: Account, to: Recipient, kind: Kind, message: str) -> None:
        telemetry.bind(account=account.id)
        link = self.mailer.issuer.draft(job, to, kind, account.id, epoch=account.link_epoch)
        self.mailer.mail(job, link, to, message)


def _existing(account: Account | None) -> Account:
    if account is None:
        raise JobDroppedError("no_account")
    return account
