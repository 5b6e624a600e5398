"""An account in the API: a login as it is typed, and the account as it is shown."""

import json
import unicodedata
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field

from onetime.accounts.account import Account, Status
from onetime.addresses.parsing import parse_email
from onetime.core.clock import moment
from onetime.core.errors import RefusedError
from onetime.core.models import DEFAULT_BRAND, Country, Model, is_none
from onetime.core.typed_text import fold, fold_keeping_blanks

_MOST_CLAIM_BYTES = 1024

LoginCountry = Annotated[
    Country | None,
    Field(exclude_if=is_none, description="For a login that is a national phone number."),
]


def normal_login(typed: str) -> str:
    """Normalise a typed login. This never refuses: an impossible login matches no account.

    A username keeps its invisible blanks here; `AccountStore.stored_login_id` resolves them.
    """
    folded = fold(typed).lower()
    try:
        return parse_email(folded).value if "@" in folded else fold_keeping_blanks(typed).lower()
    except RefusedError:
        return folded


def normal_username(typed: str) -> str:
    username = fold(typed).lower()
    # Marks are the vowels of scripts such as Thai and Devanagari.
    allowed = all(c in "._+-" or unicodedata.category(c)[0] in "LMN" for c in username)
    if not (allowed and 1 <= len(username) <= 64):
        raise ValueError("a username is 1 to 64 letters, digits and . _ + -")
    return username


Login = Annotated[
    str,
    Field(min_length=1, max_length=320, description="An e-mail address or a username."),
    AfterValidator(normal_login),
]
Username = Annotated[str, Field(max_length=320), AfterValidator(normal_username)]


def claims_text(claims: dict[str, Any] | None) -> str | None:
    """Write claims as they are stored and measured. Empty claims are none."""
    if not claims:
        return None
    return json.dumps(claims, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def small_enough(claims: dict[str, Any]) -> dict[str, Any]:
    if (size := len((claims_text(claims) or "").encode())) > _MOST_CLAIM_BYTES:
        raise ValueError(f"it is {size} bytes of JSON, and the most is {_MOST_CLAIM_BYTES}")
    return claims


Claims = Annotated[
    dict[str, Any],
    AfterValidator(small_enough),
    Field(description="Up to 1 KiB, for `claims` in the session token. The owner can read it."),
]


class AccountView(Model):
    account_id: str
    status: Status
    username: str | None
    email: str | None
    pending_email: str | None = Field(description="Until its link is confirmed, or expires.")
    phone: str | None
    phone_login: bool
    brand: str = DEFAULT_BRAND
    has_password: bool
    has_authenticator: bool
    has_passkey: bool
    claims: dict[str, Any] | None = Field(None, exclude_if=is_none)
    email_settles_at: datetime | None = Field(
        None, exclude_if=is_none, description="Until then, a recovery can undo the address."
    )
    phone_settles_at: datetime | None = Field(
        None, exclude_if=is_none, description="Until then, a recovery can undo the number."
    )
    earlier_email: str | None = Field(
        None, exclude_if=is_none, description="The settled address that `email` has replaced."
    )
    earlier_phone: str | None = Field(
        None, exclude_if=is_none, description="The settled number that `phone` has replaced."
    )

    @classmethod
    def of(cls, account: Account) -> Self:
        email_at, phone_at = map(account.settles_at, (account.mailbox, account.mobile))
        mailbox, mobile = account.settled_mailbox, account.settled_mobile
        return cls(
            account_id=account.id,
            pending_email=account.awaited_email,
            earlier_email=mailbox.value if mailbox and email_at else None,
            earlier_phone=mobile.value if mobile and phone_at else None,
            email_settles_at=moment(email_at) if email_at else None,
            phone_settles_at=moment(phone_at) if phone_at else None,
            has_password=account.password_hash is not None,
            has_authenticator=account.authenticator.app is not None,
            has_passkey=bool(account.passkeys),
            claims=json.loads(account.claims or "null"),
            **account.model_dump(include=cls.model_fields.keys() - {"claims", "pending_email"}),
        )
