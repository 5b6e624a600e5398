"""A row's password and authenticator. No error from here shows a cell."""

import os
import re

from onetime.accounts.credentials.imported_hashes import read_hash
from onetime.authenticators.judge import read_imported
from onetime.core.typed_text import visible
from onetime_tools.command.files.doubts import could_be_a_hash, is_empty
from onetime_tools.command.files.headings import IGNORE, Column
from onetime_tools.command.files.sheet import Row, Sheet, option
from onetime_tools.command.files.spreadsheets import NO_VALUE, as_typed
from onetime_tools.command.files.staff_states import is_set
from onetime_tools.errors import CommandError

SECOND_FACTOR = "a second factor"
"""The loss after which the password alone logs in."""

# A failed look-up, Google's two masks, and Django's mark for an account without a password.
_NO_PASSWORD = re.compile(r"#N/A|[*•]+|UkVEQUNURUQ=|![A-Za-z0-9]{40}")
_FIREBASE_DEFAULTS = {"SIGNER_KEY": "", "SALT_SEPARATOR": "Bw==", "ROUNDS": "8", "MEM_COST": "14"}


class UnusableHashError(ValueError):
    pass


def password_of(row: Row, sheet: Sheet) -> dict[str, str]:
    """Return `password` or `password_hash`, if the row has one."""
    found = set()
    for column in sheet.of("password", "password_hash"):
        cell = row[column]
        if cell.strip() in NO_VALUE or _NO_PASSWORD.fullmatch(cell.strip()):
            continue
        try:
            typed = as_typed(cell)
        except ValueError as error:
            raise ValueError(f"password: {error}") from None
        if column.field == "password" and not could_be_a_hash(typed.lstrip("'")):
            found.add(("password", typed))
        else:
            found.add(("password_hash", _hash(typed, column, row, sheet)))
    if len(found) > 1:
        raise ValueError(f"it has two passwords; skip one column with --column {IGNORE}=HEADING")
    return dict(found)


def second_factor_of(row: Row, sheet: Sheet) -> tuple[str | None, str | None]:
    """Return the authenticator that can move, and what is lost."""
    said = {is_set(row[column]) for column in sheet.of("second_factor")} - {None}
    has_another = any(is_set(row[column]) for column in sheet.of("other_factor"))
    secret = next((row[c] for c in sheet.of("totp_secret") if not is_empty(row[c])), None)
    if secret is None:
        return None, SECOND_FACTOR if has_another or True in said else None
    if said == {False}:  # Its set-up was never finished, so it would lock them out.
        return None, SECOND_FACTOR if has_another else "an authenticator that is switched off"
    try:
        app = read_imported(visible(as_typed(secret)).lstrip("'"))
    except ValueError:
        return None, SECOND_FACTOR
    return app, "another factor, besides the authenticator" if has_another else None


def _hash(typed: str, column: Column, row: Row, sheet: Sheet) -> str:
    text = visible(typed).strip().lstrip("'")
    if salts := sheet.of("firebase_salt"):
        text = _with_firebases_settings(text, row[salts[0]].strip().lstrip("'"), column)
    try:
        read_hash(text)
    except ValueError as error:
        raise UnusableHashError(
            f"its password looks like a hash, and {error}; empty the cell, and its owner gets "
            f"in through recovery ({option(IGNORE, column)} would drop every row's password)"
        ) from None
    return text


def _with_firebases_settings(digest: str, salt: str, column: Column) -> str:
    key, separator, rounds, cost = (
        os.environ.get(f"ONETIME_FIREBASE_{name}", default).strip()
        for name, default in _FIREBASE_DEFAULTS.items()
    )
    start = f"$fbscrypt$v=1,n={cost},r={rounds},p=1,ss={separator},sk={key}"
    try:
        read_hash(f"{start}$salt${key}")
    except ValueError:
        raise CommandError(
            "Firebase's hashes need the project's base64_signer_key, whole, in "
            "ONETIME_FIREBASE_SIGNER_KEY. It is in Firebase's console, under Authentication, "
            f"Users, Password hash parameters. Or go without passwords: {option(IGNORE, column)}. "
            "Nothing was imported."
        ) from None
    if len(digest.rstrip("=")) != len(key.rstrip("=")):
        raise ValueError(
            "its hash and ONETIME_FIREBASE_SIGNER_KEY differ in length; one is cut short"
        )
    return f"{start}${salt}${digest}".replace("-", "+").replace("_", "/")
