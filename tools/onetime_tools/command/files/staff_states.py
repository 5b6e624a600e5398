"""The ways in which other systems say that an account is barred, or an address unverified."""

import re
from typing import Literal

from onetime_tools.command.files.headings import plain
from onetime_tools.command.files.spreadsheets import NO_VALUE

State = Literal["active", "suspended", "pending", "email_unverified", "phone_unverified"]

_WORDS: dict[State, str] = {
    # From recovery on, these are Okta's and Cognito's words for one who needs a new password.
    "active": """active enabled confirmed verified normal allowed unlocked
        정상 활성 사용 재직 인증 有効
        recovery passwordexpired passwordreset resetrequired forcechangepassword
        externalprovider""",
    "suspended": """suspended disabled blocked banned inactive deactivated locked lockedout deleted
        archived deprovisioned staged compromised terminated expired closed revoked notactive
        정지 중지 비활성 차단 잠금 휴면 탈퇴 퇴사 퇴사자 퇴직 퇴직자 삭제 미사용 無効 停止 退職""",
    "pending": """pending pendingemailverification pendingverification pendingacceptance invited
        pendinguseraction provisioned unverified unconfirmed notverified notconfirmed 미인증""",
}
STATUS_WORDS = {word: state for state, words in _WORDS.items() for word in words.split()}
# X is in neither list: it is a tick in some countries, and means no in Korea and Japan.
_YES = set("true t yes y 1 1.0 on 예 네 はい 是 ja oui sí sim wahr vrai verdadero".split())  # noqa: SIM905
_NO = set("false f no n 0 0.0 off 아니오 아니요 いいえ 否 nein non não falsch faux falso".split())  # noqa: SIM905
_NEVER = re.compile(r"(000[01]|1970)-0[01]-0[01]\b")
_YES_AND_NO: dict[str, tuple[State, State]] = {
    "enabled": ("active", "suspended"),
    "disabled": ("suspended", "active"),
    "email_verified": ("active", "email_unverified"),
    "phone_verified": ("active", "phone_unverified"),
}
STATE_FIELDS = ["status", *_YES_AND_NO]


def is_a_date(cell: str) -> bool:
    return bool(re.match(r"20\d\d-\d\d-\d\d", cell))


def is_yes_or_no(cell: str) -> bool:
    return cell.lower() in _YES | _NO


def is_yes(cell: str) -> bool:
    """Raises ValueError unless the cell says yes or no, or is empty."""
    if not (is_yes_or_no(cell.strip()) or cell.strip() in NO_VALUE):
        raise ValueError("write true or false")
    return cell.strip().lower() in _YES


def state_of(field: str, cell: str) -> State:
    """Return what a cell says, where "active" is that it holds nothing against the account.

    Raises:
        ValueError: It is not understood.
    """
    word = STATUS_WORDS.get(plain(cell))
    # Some systems write the year 0, 1 or 1970 for never.
    is_empty = cell.strip() in NO_VALUE or _NEVER.match(cell.strip())
    if field == "status":
        if word is None:
            raise ValueError(
                "write active, suspended or pending, or read a column of yes and no with "
                "--column enabled=HEADING or disabled=HEADING"
            )
        return word
    yes, no = _YES_AND_NO[field]
    answer = cell.strip().lower()
    # A column such as deleted_at or confirmed_at has a date for yes, and nothing for no.
    if answer in _YES or (is_a_date(answer) and field != "enabled"):
        return yes
    if answer in _NO or (is_empty and field != "enabled"):
        return no
    if word and field in ("enabled", "disabled"):
        return word
    if word == "pending" or plain(cell) in ("verified", "confirmed", "인증"):
        return no if word == "pending" else yes
    raise ValueError("write true or false")
