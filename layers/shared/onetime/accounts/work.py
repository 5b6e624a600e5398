"""The jobs that are about accounts."""

from onetime.core.channels import Channel
from onetime.outbox.jobs import Work

ALREADY_SIGNED_UP = "already_signed_up"
"""The topic of the notice that a sign-up gets if its address has an account."""


class SignUpWork(Work):
    kind = "sign_up"
    email: str


class ResendLinkWork(Work):
    kind = "resend_link"
    email: str


class InviteWork(Work):
    kind = "invite"
    account_id: str


class ChangeEmailWork(Work):
    kind = "change_email"
    account_id: str
    email: str


class RecoverByEmailWork(Work):
    kind = "recover_by_email"
    for_owner = True
    login: str
    """Its digest."""


class RecoverBySmsWork(Work):
    kind = "recover_by_sms"
    for_owner = True
    login: str
    phone: str
    """Both are digests."""


class NoticeWork(Work):
    kind = "notice"
    for_owner = True
    channel: Channel
    address: str
    country: str
    topic: str
    account_id: str
    earlier_locales: str | None = None
    """The account's languages before the change, with commas between."""
