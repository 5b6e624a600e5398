"""The jobs that are about accounts."""

from onetime.addresses.address import Address
from onetime.core.channels import Channel
from onetime.core.keys import RootKey
from onetime.outbox.jobs import Work

ALREADY_SIGNED_UP = "already_signed_up"
"""The topic of the notice that a sign-up gets if its address has an account."""


class _ToAnAddress(Work):
    email: str

    def names(self, root: RootKey) -> list[str]:
        return [Address.email(self.email).id(root)]


class SignUpWork(_ToAnAddress):
    kind = "sign_up"


class ResendLinkWork(_ToAnAddress):
    kind = "resend_link"


class InviteWork(Work):
    kind = "invite"
    is_bulk = True
    account_id: str


class ChangeEmailWork(_ToAnAddress):
    kind = "change_email"
    account_id: str


class RecoverByEmailWork(Work):
    kind = "recover_by_email"
    for_owner = True
    login: str
    """The login's digest."""
    to_the_settled_inbox: bool | None = None
    """Marks the second mail of a recovery, for an account whose address is provisional."""

    def names(self, root: RootKey) -> list[str]:
        return [self.login]


class RecoverBySmsWork(Work):
    kind = "recover_by_sms"
    for_owner = True
    login: str
    phone: str
    """`login` and `phone` are digests."""

    def names(self, root: RootKey) -> list[str]:
        return [self.phone, self.login]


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
    with_a_link: bool | None = None
    """The inbox has been replaced provisionally, so its notice has a take-back link."""

    def languages(self, current: list[str]) -> list[str]:
        """Prefer the languages from before the change, since a thief may have changed them."""
        return current if self.earlier_locales is None else self.earlier_locales.split(",")


class NumberProvedWork(Work):
    """An account has proved a number, and other accounts may have lost it."""

    kind = "number_proved"
    is_timer = True
    number: str
    """Its digest. A `phone` would list the job among the messages that wait for the number."""
