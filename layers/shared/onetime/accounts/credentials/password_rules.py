"""Which new passwords are refused, because a stranger would try them first."""

import re
from collections.abc import Collection
from typing import Any, Literal

from onetime.core.errors import Refusal, RefusedError
from onetime.core.typed_text import fold

MAX_LENGTH = 128

Weakness = Literal["too_short", "too_long", "common", "repetitive", "login"]

# The login limits allow about 700,000 guesses a year at one login.
_LEAST_GUESSES = 500_000_000
# zxcvbn takes seconds over a long run of symbols, so only a password's start is judged.
_JUDGED_LENGTH = 32
_LOCAL_DIGITS = 7
_SHORTEST_WORD = 3
_MISSING_FROM_ZXCVBN = [
    "1qaz@wsx3edc",
    "!qaz2wsx#edc",
    "가나다라마바사아자차카타파하",
    "가나다라마바사아자차카타",
]
_SPACED_OUT = re.compile(r"(?:\w([ ._-]))(?:\w\1)+\w?")

_ADVICE: dict[Weakness, str] = {
    "common": "This password is common, or close to a common one.",
    "repetitive": "This password is a repetition, a sequence or a keyboard pattern.",
    "login": "This password is made from the account's login.",
}


class WeakPasswordError(RefusedError):
    def __init__(self, weakness: Weakness, detail: str, min_length: int) -> None:
        super().__init__(Refusal.WEAK_PASSWORD, detail, reason=weakness, min_length=min_length)
        self.showing(weakness)  # The caller typed the password, so this reveals nothing.


def require_strong(
    password: str, logins: Collection[str], apps: list[str], min_length: int
) -> None:
    if not min_length <= len(password) <= MAX_LENGTH:
        detail = f"A password has {min_length} to {MAX_LENGTH} characters, of any kind."
        too_short = len(password) < min_length
        raise WeakPasswordError("too_short" if too_short else "too_long", detail, min_length)
    # A policy that allows eight characters must still accept eight random ones.
    least = min(_LEAST_GUESSES, 10**min_length)
    if weakness := _weakness(fold(password), logins, apps, least):
        detail = f"{_ADVICE[weakness]} Choose another, such as a few unrelated words."
        raise WeakPasswordError(weakness, detail, min_length)


def warm_up_password_rules() -> None:
    """Load the word lists, in the functions that take a new password."""
    require_strong("some words to judge", [], [], min_length=0)


def _weakness(
    password: str, logins: Collection[str], apps: list[str], least: int
) -> Weakness | None:
    if _SPACED_OUT.fullmatch(password):  # Such as "p a s s w o r d".
        password = password[::2]
    rest, login_words = password, _words_in(logins)
    for number in (login for login in logins if login.startswith("tel:")):
        # Remove the number however it is grouped, with or without its calling code.
        rest = re.sub(r"[\W\d]*" + r"\W*".join(number[-_LOCAL_DIGITS:]), "", rest)
    for word in login_words:
        rest = re.sub(re.escape(word), "", rest, flags=re.IGNORECASE)
    # The login is no secret, so what is around it has to be strong by itself.
    if rest != password and _estimate(rest, apps)[0] < least:
        return "login"

    guesses, longest_part = _estimate(password, [*login_words, *apps])
    if guesses >= least:
        return None
    if longest_part.get("matched_word") in login_words:  # Backwards, or with digits for letters.
        return "login"
    patterned = longest_part.get("pattern") in ("repeat", "sequence", "spatial", None)
    return "repetitive" if patterned else "common"


def _estimate(password: str, known_words: list[str]) -> tuple[int, dict[str, Any]]:
    """Return how many guesses the password would take, and zxcvbn's match for most of it."""
    from zxcvbn import zxcvbn  # Its word lists would slow the cold start of every login.

    if not password:
        return 0, {}
    result = zxcvbn(password[:_JUDGED_LENGTH], [*known_words, *_MISSING_FROM_ZXCVBN])
    return int(result["guesses"]), max(result["sequence"], key=lambda part: len(part["token"]))


def _words_in(logins: Collection[str]) -> list[str]:
    """List each login and its parts, longest first: `pat.lee@a.org`, `pat.lee`, `patlee`, `pat`."""
    words = set(logins)
    for login in logins:
        name = login.partition("@")[0]
        parts = re.split(r"[._+'-]", name)
        words |= {name, "".join(parts), *parts}
    long_enough = (word for word in words if len(word) >= _SHORTEST_WORD or word in logins)
    return sorted(long_enough, key=lambda word: (-len(word), word))
