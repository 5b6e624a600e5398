"""Turns the rows of a list of people into the accounts to create."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from onetime.accounts.management.creating import chosen_id
from onetime.accounts.shapes import normal_username, small_enough
from onetime.addresses.parsing import parse_email
from onetime.core.errors import RefusedError
from onetime.core.typed_text import fold
from onetime_tools.command.files.dates import is_a_date
from onetime_tools.command.files.doubts import could_be_a_hash, could_be_a_secret
from onetime_tools.command.files.headings import IGNORE, Column, plain
from onetime_tools.command.files.phone_column import PhoneColumn
from onetime_tools.command.files.scratch import Scratch
from onetime_tools.command.files.sheet import Row, Sheet, option
from onetime_tools.command.files.spreadsheets import NO_VALUE, PROVIDERS_ID, as_meant
from onetime_tools.command.files.staff_columns import PHONES, require_nothing_overlooked
from onetime_tools.command.files.staff_credentials import (
    SECOND_FACTOR,
    UnusableHashError,
    password_of,
    second_factor_of,
)
from onetime_tools.command.files.staff_states import STATE_FIELDS, State, is_set, is_yes, state_of

_WAYS_IN = ("email", "phone", "password", "password_hash")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass
class Person:
    details: dict[str, Any] = field(default_factory=dict)
    """The fields of the request that creates the account."""
    states: set[State] = field(default_factory=set)
    phone_login: bool = False
    lost: list[str] = field(default_factory=list)
    """What the row has and the account will not."""
    unreadable: str = ""
    """The last of those that was lost because it could not be read."""

    @property
    def logins(self) -> dict[str, str]:
        names = ["username", "email", *(["phone"] if self.phone_login else [])]
        return {name: self.details[name] for name in names if name in self.details}

    @property
    def suspended(self) -> bool:
        return "suspended" in self.states

    @property
    def unverified(self) -> bool:
        return "email" in self.details and bool(self.states & {"pending", "email_unverified"})

    @property
    def is_restricted(self) -> bool:
        has_a_factor = "totp_secret" in self.details or SECOND_FACTOR in self.lost
        return self.suspended or self.unverified or has_a_factor


class LeftOutError(ValueError):
    """A row of a system's export that is not an account to move. That is no fault of the file."""


class _RepeatedError(ValueError):
    pass


class StaffList:
    """Every row is read and judged before the first is imported."""

    def __init__(
        self, sheet: Sheet, country: str | None, now: int, phone_login: bool | None
    ) -> None:
        """`phone_login` is for a file with no such column. None goes by its system."""
        require_nothing_overlooked(sheet, country, now)
        self._sheet, self._now = sheet, now
        self._phones = next((PhoneColumn(sheet, c, country) for c in sheet.of(*PHONES)[::-1]), None)
        by_default = bool(sheet.system and sheet.system.phones_log_in)
        self._phones_log_in = not sheet.of("phone_login") and (
            by_default if phone_login is None else phone_login
        )
        self._rows: Scratch[Person | ValueError] = Scratch()
        self.size = self.losing_a_second_factor = 0
        for row in sheet.rows():
            self.size += 1
            try:
                person = self._person(row)
                self._claim_logins(person, row.number)
            except ValueError as error:
                self._rows[row.number] = error
                if not isinstance(error, LeftOutError | _RepeatedError):
                    self._hold_back_namesakes(row)
            else:
                self._rows[row.number] = person
                self.losing_a_second_factor += SECOND_FACTOR in person.lost

    def __iter__(self) -> Iterator[tuple[int, Person | ValueError]]:
        """Yield each row's number, with its person or why it has none."""
        for number, person in self._rows:
            if isinstance(person, Person) and self._shares_its_number(person):
                person.phone_login = False  # So it was not a login before either.
                if not person.logins:
                    person = ValueError("its only login is a number that another row has too")
            yield number, person

    def _shares_its_number(self, person: Person) -> bool:
        return self._phones_log_in and self._rows.is_shared(f"phone {person.details.get('phone')}")

    def _claim_logins(self, person: Person, number: int) -> None:
        unique = person.logins | {"id": person.details.get("account_id", "")}
        for name, value in unique.items():
            first = value and self._rows.claim(f"{name} {value}", number)
            if first and not (name == "phone" and self._phones_log_in):
                if person.is_restricted and isinstance(self._rows[first], Person):
                    self._rows[first] = ValueError(
                        f"row {number} has {value} too, and restricts it"
                    )
                raise _RepeatedError(f"{value} is in row {first} as well")

    def _hold_back_namesakes(self, row: Row) -> None:
        """A row that cannot be read may bar its person, so no other row lets them in."""
        for column in self._sheet.of("email", "username"):
            login = fold(row[column][:320]).strip("'").lower()
            name = "email" if "@" in login else "username"
            first = self._rows.claim(f"{name} {login}", row.number)
            if first and isinstance(self._rows[first], Person):
                self._rows[first] = ValueError(f"row {row.number} has {login} too, with an error")

    def _person(self, row: Row) -> Person:
        person, sheet = Person(), self._sheet
        # First, because an error about another cell could show a piece of a hash that commas split.
        with self._may_be_lost(person, "a password hash that cannot be read", UnusableHashError):
            person.details |= password_of(row, sheet)
        row.require_aligned()
        if any(is_set(row[column]) for column in sheet.of("left_out")):
            raise LeftOutError("an anonymous user or a service")
        for column in sheet.of(*STATE_FIELDS):
            with _naming(column, row):
                person.states.add(state_of(column, row[column], self._now))
        if not person.suspended and any(is_a_date(row[c]) for c in sheet.of("enabled_until")):
            person.lost.append("an end date that is still to come")
        app, lost = second_factor_of(row, sheet)
        person.details |= {"totp_secret": app} if app else {}
        person.lost += [lost] if lost else []
        person.lost += ["a passkey" for c in sheet.of("had_passkey") if is_set(row[c])]
        for column in (c for c in sheet.of("claims") if row[c].strip() not in NO_VALUE):
            with _naming(column, row):
                person.details["claims"] = _claims_in(row[column])
        for name in ("locale", "brand"):
            for column in (c for c in sheet.of(name) if row[c].strip() not in NO_VALUE):
                with _naming(column, row):
                    person.details[name] = as_meant(row[column])
        try:
            self._read_logins(person, row)
        except ValueError:
            if sheet.system and person.suspended:  # Supabase scrambles a deleted user's addresses.
                raise LeftOutError("barred, and with no login that can be read") from None
            raise
        self._require_a_way_in(person)
        return person

    def _read_logins(self, person: Person, row: Row) -> None:
        listed = " ".join(row[c] for c in self._sheet.of("unverified_addresses"))
        unverified = re.findall(r"[\w@.+'-]+", listed.lower())
        for column in self._sheet.of("email"):
            with _naming(column, row):
                if text := _first_address(column, row, person):
                    email = parse_email(_without_apostrophes(as_meant(text)))
                    person.details["email"] = email.value
                    person.states |= {"email_unverified"} if text.lower() in unverified else set()
        self._read_phone(person, row, unverified)
        for column in self._sheet.of("account_id"):
            with _naming(column, row):
                text = "" if row[column].strip() in NO_VALUE else as_meant(row[column])
                # An id is written to logs, where an address must not be.
                if text and text.lower() != person.details.get("email"):
                    person.details["account_id"] = chosen_id(text)
        for column in self._sheet.of("username"):
            with self._may_be_lost(person, "a username that cannot be one"), _naming(column, row):
                if row[column].strip() not in NO_VALUE:
                    self._read_username(person, _without_apostrophes(as_meant(row[column])))

    def _read_phone(self, person: Person, row: Row, unverified: list[str]) -> None:
        for column in self._sheet.of("phone_login"):
            with _naming(column, row):
                person.phone_login = is_yes(row[column])
        is_login, person.phone_login = person.phone_login or self._phones_log_in, False
        text = self._phones and _first_address(self._phones.column, row, person)
        # A look-up that found no number is common, and the report counts those without one.
        if not (self._phones and text) or text.strip() == "#N/A":
            return
        if "phone_unverified" in person.states or text in unverified:
            person.lost.append("an unverified phone number")
            return
        with (
            self._may_be_lost(person, "a phone number that cannot be used", RefusedError),
            _naming(self._phones.column, row),
        ):
            person.details["phone"] = self._phones.read(text, landline_too=is_login)
            person.phone_login = is_login

    def _read_username(self, person: Person, text: str) -> None:
        details, system = person.details, self._sheet.system
        may_be_made_up = system and system.makes_up_usernames
        if PROVIDERS_ID.fullmatch(text) or (may_be_made_up and _UUID.fullmatch(text)):
            details.setdefault("account_id", chosen_id(text))  # Nobody logs in with such a name.
        elif "@" in fold(text):
            if details.setdefault("email", email := parse_email(text).value) != email:
                raise ValueError(
                    f"the username is another address than {details['email']}; "
                    f"skip one of the two columns with --column {IGNORE}=HEADING"
                )
        elif text and not (may_be_made_up and text == details.get("phone") and person.phone_login):
            details["username"] = normal_username(text)

    def _require_a_way_in(self, person: Person) -> None:
        is_our_export = self._sheet.of("had_password")  # It moves whole.
        if not person.logins:
            fault = "it has neither a username nor an e-mail address, nor a phone login"
        elif person.details.keys().isdisjoint(_WAYS_IN) and not is_our_export:
            fault = "without an e-mail address, a phone or a password, nobody could log in"
        elif "pending" in person.states and not (person.unverified or person.suspended):
            fault = "it is pending, but has no e-mail address to confirm"
        else:
            return
        if not self._sheet.system:
            raise ValueError(fault)
        if person.unreadable:
            raise ValueError(f"it has {person.unreadable}, and no other way in")
        raise LeftOutError("no verified address or password to log in with")

    @contextmanager
    def _may_be_lost(
        self, person: Person, what: str, kind: type[Exception] = Exception
    ) -> Iterator[None]:
        """A team can mend its own list. From a system's export, the person moves without this."""
        try:
            yield
        except ValueError as error:
            if not (self._sheet.system and isinstance(error.__cause__ or error, kind)):
                raise
            person.lost.append(what)
            person.unreadable = what


def _claims_in(cell: str) -> dict[str, Any]:
    with suppress(json.JSONDecodeError, RecursionError):
        if isinstance(claims := json.loads(cell), dict):
            return small_enough(claims)
    raise ValueError('claims are a JSON object, such as {"role": "admin"}')


def _first_address(column: Column, row: Row, person: Person) -> str:
    """A column such as email_addresses can have several, and an account has one."""
    if row[column].strip() in NO_VALUE:
        return ""
    first, *others = re.split(r"\s*[|,;]\s*(?=\S)", row[column].strip(" {}[]"))
    if not plain(column.heading).endswith(("emails", "addresses", "numbers")):
        return row[column]
    person.lost += ["further addresses"] if others else []
    return first.strip('"')


def _without_apostrophes(text: str) -> str:
    """No login starts with one. Spreadsheets put it there, and mail programs one at each end."""
    return text.strip("'") if text.startswith("'") or "@" in text else text


@contextmanager
def _naming(column: Column, row: Row) -> Iterator[None]:
    """Say which cell an error is about."""
    try:
        yield
    except (RefusedError, ValueError) as error:
        cell = row[column].strip()
        is_secret = could_be_a_hash(cell) or could_be_a_secret(cell)
        shown = "(it looks like a hash or a secret)" if is_secret else repr(cell[:320])
        is_an_id = column.field == "account_id"
        remedy = f"; to have new ids made, add {option(IGNORE, column)}" if is_an_id else ""
        raise ValueError(f"{column.heading} {shown}: {error}{remedy}") from error
