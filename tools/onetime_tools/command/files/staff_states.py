"""The ways in which other systems say that an account is barred, or an address unverified."""

import re
from typing import Literal

from onetime_tools.command.files import dates
from onetime_tools.command.files.doubts import is_empty
from onetime_tools.command.files.headings import Column, fits, plain
from onetime_tools.command.files.words import MAY_SAY_ACTIVE, status_of, yes_or_no

State = Literal["active", "suspended", "pending", "email_unverified", "phone_unverified"]

END_OF_A_BAN = (
    r"\w*(ban|lock|suspen|disab|정지|차단|停止)\w*?"
    r"(until|till|thru|through|ends?|expir[a-z]+|까지|종료|만료|해제|まで|期限)(at|on|date|time|utc|일|日)*"
)
_YES_AND_NO: dict[str, tuple[State, State]] = {
    "enabled": ("active", "suspended"),
    "disabled": ("suspended", "active"),
    "email_verified": ("active", "email_unverified"),
    "phone_verified": ("active", "phone_unverified"),
}
STATE_FIELDS = ["status", "disabled_until", "enabled_until", *_YES_AND_NO]


def state_of(column: Column, cell: str, now: int) -> State:
    """Return what a cell says, where "active" is that it holds nothing against the account.

    Raises:
        ValueError: It is not understood.
    """
    field = str(column.field)
    if field == "disabled_until" or (
        field == "disabled" and fits(END_OF_A_BAN, plain(column.heading))
    ):
        # However the end is written, the ban stands unless it is sure to be over.
        is_over = is_empty(cell) or yes_or_no(cell) is False or dates.has_passed(cell, now)
        return "active" if is_over or cell.strip() in ("-infinity", "none", "None") else "suspended"
    if field == "enabled_until":
        return _before_its_end(cell, now)
    if field == "status":
        if word := status_of(cell):
            return word
        raise ValueError(
            "write active, suspended or pending, or read a column of yes and no with "
            "--column enabled=HEADING or disabled=HEADING"
        )
    return _from_yes_or_no(field, cell)


def is_yes(cell: str) -> bool:
    """Raises ValueError unless the cell says yes or no, or is empty."""
    if yes_or_no(cell) is None and not is_empty(cell):
        raise ValueError("write true or false")
    return bool(yes_or_no(cell))


def is_set(cell: str) -> bool | None:
    """None for an empty cell. All but a clear no is a yes, such as a second factor's name."""
    none = "none disabled inactive notenabled notenrolled notconfigured notsetup unverified"
    if is_empty(cell) or cell.strip() == "[]":
        return None
    return not (yes_or_no(cell) is False or fits(none, plain(cell)))


def _before_its_end(cell: str, now: int) -> State:
    if is_empty(cell) or plain(cell) in ("never", "infinity"):
        return "active"
    moments = dates.readings(cell, None, to_its_end=True)
    ended = {moment.timestamp() <= now for moment in moments}
    if len(ended) != 1:
        raise ValueError("write the date as 2030-06-01")
    return "suspended" if ended.pop() else "active"


def _from_yes_or_no(field: str, cell: str) -> State:
    (yes, no), word, answer = _YES_AND_NO[field], status_of(cell), yes_or_no(cell)
    # A column such as deleted_at has a date for yes, and nothing for no.
    if answer is False or (is_empty(cell) and field != "enabled"):
        return no
    is_a_date = dates.is_a_date(cell) or dates.is_a_timestamp(cell.strip())
    is_a_code = field == "disabled" and re.fullmatch(r"[1-9]\d*", cell.strip())
    if answer or is_a_code or (is_a_date and field != "enabled"):
        return yes
    # Under a heading such as banned, "active" may be said of the ban.
    is_unclear = field == "disabled" and plain(cell) in MAY_SAY_ACTIVE
    if word and field in ("enabled", "disabled") and not is_unclear:
        return word
    if word == "pending" or plain(cell) in ("verified", "confirmed", "인증"):
        return no if word == "pending" else yes
    raise ValueError("write true or false")
