"""Turns the rows of a staff list into the people to create accounts for."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from onetime.accounts.imported_hashes import read_hash
from onetime.accounts.logins import normal_username
from onetime.addresses.parsing import parse_email, parse_phone
from onetime.core.errors import RefusedError
from onetime.core.typed_text import fold, visible
from onetime_tools.command.files.headings import IGNORE, Column
from onetime_tools.command.files.sheet import Row, Sheet, option
from onetime_tools.command.files.spreadsheets import NO_VALUE, as_meant, as_typed
from onetime_tools.command.files.staff_columns import could_be_a_hash, require_nothing_overlooked
from onetime_tools.command.files.staff_states import STATE_FIELDS, State, is_yes, state_of

_MARKS = ("phone_login", "had_authenticator")
# A failed look-up, Google's mask, and Django's mark for an account without a password.
_NO_PASSWORD = re.compile(r"#N/A|[*•]+|![A-Za-z0-9]{40}")
# Auth0's user_id, such as auth0|5f7c, is not a name that anyone logs in with.
_PROVIDERS_ID = re.compile(r"[a-z0-9-]+\|\S+")


@dataclass(frozen=True)
class Person:
    details: dict[str, str]
    """Those of username, email, phone, password and password_hash that the row has."""
    suspended: bool
    unverified: bool
    phone_login: bool
    had_authenticator: bool
    locale: str

    @property
    def logins(self) -> dict[str, str]:
        names = ["username", "email", *(["phone"] if self.phone_login else [])]
        return {name: self.details[name] for name in names if name in self.details}


@dataclass
class StaffList:
    people: dict[int, Person] = field(default_factory=dict)
    """By row."""
    errors: dict[int, str] = field(default_factory=dict)


def read_staff(sheet: Sheet, country: str | None) -> StaffList:
    rows = list(sheet.rows())
    require_nothing_overlooked(sheet, rows, country)
    staff = StaffList()
    first_row: dict[str, int] = {}
    for row in rows:
        try:
            person = _person(row, sheet.columns, country)
            logins = [f"{name} {login}" for name, login in person.logins.items()]
            if repeated := next((login for login in logins if login in first_row), None):
                raise ValueError(
                    f"{repeated.partition(' ')[2]} is in row {first_row[repeated]} as well"
                )
        except ValueError as error:
            staff.errors[row.number] = str(error)
        else:
            staff.people[row.number] = person
            first_row |= dict.fromkeys(logins, row.number)
    return staff


def _person(row: Row, columns: list[Column], country: str | None) -> Person:
    # First, because an error about another cell could show a piece of a hash that commas split.
    details = _password(row, columns)
    row.require_aligned()
    states: set[State] = set()
    for column in (c for c in columns if c.field in STATE_FIELDS):
        with _naming(column, row):
            states.add(state_of(str(column.field), row[column]))
    marks = {column.field for column in columns if column.field in _MARKS and _is_set(column, row)}
    wanted = ["username", "email", *([] if "phone_unverified" in states else ["phone"])]
    for column in (c for c in columns if c.field in wanted):
        with _naming(column, row):
            for name, value in _normal(column, row, country, "phone_login" in marks).items():
                if details.setdefault(name, value) != value:
                    raise ValueError(
                        f"the username is another address, {details[name]}; "
                        f"skip one of the two columns with --column {IGNORE}=HEADING"
                    )

    unverified = "email" in details and not states.isdisjoint({"pending", "email_unverified"})
    person = Person(
        details,
        suspended="suspended" in states,
        unverified=unverified,
        phone_login="phone_login" in marks and "phone" in details,
        had_authenticator="had_authenticator" in marks,
        locale=next(
            (
                row[c].strip()
                for c in columns
                if c.field == "locale" and row[c].strip() not in NO_VALUE
            ),
            "",
        ),
    )
    if not person.logins:
        raise ValueError("it has neither a username nor an e-mail address, nor a phone login")
    is_our_export = any(column.field == "had_password" for column in columns)  # It moves whole.
    if details.keys() == {"username"} and not is_our_export:
        raise ValueError("without an e-mail address, a phone or a password, nobody could log in")
    if "pending" in states and not (unverified or person.suspended):
        raise ValueError("it is pending, but has no e-mail address to confirm")
    return person


def _is_set(column: Column, row: Row) -> bool:
    with _naming(column, row):
        return is_yes(row[column])


def _password(row: Row, columns: list[Column]) -> dict[str, str]:
    """No error from here shows the cell."""
    found = []
    for column in (c for c in columns if c.field in ("password", "password_hash")):
        cell = row[column]
        if cell.strip() in NO_VALUE or _NO_PASSWORD.fullmatch(cell.strip()):
            continue
        try:
            typed = as_typed(cell)
        except ValueError as error:
            raise ValueError(f"password: {error}") from None
        if column.field == "password" and not could_be_a_hash(typed.lstrip("'")):
            found.append(("password", typed))
            continue
        try:
            read_hash(password_hash := visible(typed).strip().lstrip("'"))
        except ValueError as error:
            raise ValueError(
                f"its password looks like a hash, and {error}; empty the cell, and its owner gets "
                f"in through recovery ({option(IGNORE, column)} would drop every row's password)"
            ) from None
        found.append(("password_hash", password_hash))
    if len(set(found)) > 1:
        raise ValueError(f"it has two passwords; skip one column with --column {IGNORE}=HEADING")
    return dict(found)


def _normal(column: Column, row: Row, country: str | None, phone_login: bool) -> dict[str, str]:
    name, cell = column.field, row[column]
    # A look-up that found no number is common, and the report counts those without one.
    if cell.strip() in NO_VALUE or (name == "phone" and cell.strip() == "#N/A"):
        return {}
    text = as_meant(cell, grouped=name == "phone")
    if not text or (name == "username" and _PROVIDERS_ID.fullmatch(text)):
        return {}
    if name == "phone":
        if country is None and "+" not in text:
            raise ValueError("a number without + and a country code needs --country")
        return {
            "phone": parse_phone(text.removeprefix("'"), country, landline_too=phone_login).value
        }
    if name == "email" or "@" in fold(text):
        return {"email": parse_email(text).value}
    return {"username": normal_username(text)}


@contextmanager
def _naming(column: Column, row: Row) -> Iterator[None]:
    """Say which cell an error is about."""
    try:
        yield
    except (RefusedError, ValueError) as error:
        cell = row[column].strip()
        shown = "(it looks like a hash)" if could_be_a_hash(cell) else repr(cell[:320])
        raise ValueError(f"{column.heading} {shown}: {error}") from None
