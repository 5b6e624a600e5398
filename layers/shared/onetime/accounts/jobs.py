"""What the worker does for each kind of job that is about an account."""

from dataclasses import dataclass

from onetime.accounts.credentials.moved_numbers import MovedNumbers
from onetime.accounts.recovery.mails import AccountMails
from onetime.accounts.recovery.temporary_sender import TemporaryPasswordSender
from onetime.accounts.work import (
    ChangeEmailWork,
    InviteWork,
    NoticeWork,
    NumberProvedWork,
    RecoverByEmailWork,
    RecoverBySmsWork,
    ResendLinkWork,
    SignUpWork,
)
from onetime.outbox.worker import Jobs


@dataclass(frozen=True)
class AccountJobs:
    mails: AccountMails
    temporary_passwords: TemporaryPasswordSender
    moved_numbers: MovedNumbers

    @property
    def jobs(self) -> Jobs:
        return {
            SignUpWork: self.mails.sign_up,
            ResendLinkWork: self.mails.resend_link,
            InviteWork: self.mails.invite,
            ChangeEmailWork: self.mails.change_email,
            RecoverByEmailWork: self.mails.recover_by_email,
            RecoverBySmsWork: self.temporary_passwords.run,
            NoticeWork: self.mails.notice,
            NumberProvedWork: self.moved_numbers.run,
        }
