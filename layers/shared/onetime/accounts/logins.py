"""What people log in with: a username or an e-mail address, each in one normal form."""

import unicodedata
from typing import Annotated

from pydantic import AfterValidator, Field

from onetime.addresses.parsing import parse_email
from onetime.core.errors import RefusedError
from onetime.core.models import Country, is_none
from onetime.core.typed_text import fold, fold_keeping_blanks


def normal_login(typed: str) -> str:
    """Never refuses: what cannot be a login is simply one that no account has.

    A username keeps its invisible blanks for now; `AccountStore.stored_login_id` settles those.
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
LoginCountry = Annotated[
    Country | None,
    Field(exclude_if=is_none, description="For a login that is a national phone number."),
]
Username = Annotated[str, Field(max_length=320), AfterValidator(normal_username)]
