"""An account as the API shows it."""

from datetime import datetime
from typing import Self

from pydantic import Field

from onetime.accounts.account import Account, Status
from onetime.core.clock import moment
from onetime.core.models import Model, is_none


class AccountView(Model):
    account_id: str
    status: Status
    username: str | None
    email: str | None
    pending_email: str | None
    phone: str | None
    phone_login: bool
    has_password: bool
    has_authenticator: bool
    email_settles_at: datetime | None = Field(
        None, exclude_if=is_none, description="Until then, a recovery can undo the address."
    )
    phone_settles_at: datetime | None = Field(None, exclude_if=is_none, description="Likewise.")

    @classmethod
    def of(cls, account: Account) -> Self:
        email_at, phone_at = map(account.settles_at, (account.mailbox, account.mobile))
        return cls(
            account_id=account.id,
            email_settles_at=moment(email_at) if email_at else None,
            phone_settles_at=moment(phone_at) if phone_at else None,
            has_password=account.password_hash is not None,
            has_authenticator=account.authenticator.app is not None,
            **account.model_dump(include=set(cls.model_fields)),
        )
