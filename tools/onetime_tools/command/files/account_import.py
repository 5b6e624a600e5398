"""Creates the accounts of a list, and counts what became of each row."""

from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal
from urllib.parse import quote

from onetime.accounts.management.creating import CreateAccount
from onetime_client import RefusedError
from onetime_client.api import AccountView
from onetime_tools.command.connection import Connection
from onetime_tools.command.files.losses import PREVIEW_ROWS, Losses
from onetime_tools.command.files.staff_credentials import SECOND_FACTOR
from onetime_tools.command.files.staff_list import LeftOutError, Person, StaffList

_AT_A_TIME, _IN_MEMORY = 4, 200
_PASSWORDS = ("password", "password_hash")
_ROW_FAULTS = {"INVALID_RECIPIENT", "INVALID_REQUEST", "LOGIN_TAKEN", "WEAK_PASSWORD"}
_SUREST_FIRST = ("email", "username", "phone", "account_id")
_PENDING = "PENDING_EMAIL_VERIFICATION"


@dataclass(frozen=True)
class AccountImport:
    connection: Connection | None
    """None for a dry run."""
    invite: bool
    recreate: bool

    def run(self, staff: StaffList) -> Iterator[tuple[int, Person | ValueError, str]]:
        """Yield each row's number, its person or its fault, and what was done."""
        rows, pool = iter(staff), ThreadPoolExecutor(_AT_A_TIME)
        try:
            while some := list(islice(rows, _IN_MEMORY)):
                yield from (pool.map if self.connection else map)(self._row, some)
        finally:
            pool.shutdown(cancel_futures=True)

    def request_for(self, person: Person) -> dict[str, Any]:
        body: dict[str, Any] = {
            **person.details,
            "email_verified": not (self.invite or person.unverified),
            "phone_login": person.phone_login,
        }
        if person.suspended:
            body["status"] = "SUSPENDED"
        elif person.phone_login and "pending" in person.states:
            body["status"] = _PENDING
        elif person.unverified and not self.invite:  # A status keeps the link from being mailed.
            body["status"] = "ACTIVE" if person.phone_login else _PENDING
        return body

    def _row(self, row: tuple[int, Person | ValueError]) -> tuple[int, Person | ValueError, str]:
        number, person = row
        if self.connection is None or isinstance(person, ValueError):
            return number, person, "valid"
        try:
            return number, person, self._create(self.connection, person, "once")
        except RefusedError as error:
            if error.code not in _ROW_FAULTS:
                raise
            return number, ValueError(error.problem["detail"]), ""
        except ValueError as error:
            return number, ValueError(str(error)), ""

    def _create(self, stack: Connection, person: Person, imported: Literal["once", "again"]) -> str:
        try:
            # An import can be repeated as it is, so a key would only cost each row another write.
            stack.accounts.create_account(
                **self.request_for(person), imported=imported, idempotency_key=False
            )
        except RefusedError as error:
            if error.code != "ALREADY_IMPORTED":
                raise
            earlier: dict[str, str] = error.problem["imported"]
        else:
            return "created"
        # The logins say more surely than an id who this is, since two lists can number alike.
        account_id = next((earlier[n] for n in _SUREST_FIRST if n in earlier), "")
        try:
            account = stack.accounts.get_account(account_id)
        except RefusedError as error:
            if error.code != "NOT_FOUND":
                raise
            return self._create(stack, person, "again") if self.recreate else "deleted_since"
        _require_the_same_person(account, person, earlier)
        return _complete(stack, account, person)


def _require_the_same_person(
    account: Mapping[str, Any], person: Person, earlier: dict[str, str]
) -> None:
    """A login that was imported for this account may have changed since. No other may differ."""
    known = {name for name in person.logins if earlier.get(name) == account["account_id"]}
    has_another = (name for name in person.logins.keys() - known if account[name])
    if not known or any(account[name] != person.logins[name] for name in has_another):
        raise ValueError(
            f"Another account has this {' and '.join(earlier)}: {account['account_id']}, which "
            "has other logins. If it is the same person, change or suspend it with PATCH."
        )
    if person.details.get("account_id") not in (None, account["account_id"]):
        raise ValueError(
            f"The account exists with the id {account['account_id']}, which cannot change. "
            "Skip the file's ids with --column ignore=HEADING, or delete it and add --recreate."
        )


def _complete(stack: Connection, account: AccountView, person: Person) -> str:
    """Give an existing account its first number. Anything else may have changed on purpose."""
    if person.suspended and account["status"] != "SUSPENDED":
        path = f"/v1/admin/accounts/{quote(account['account_id'], safe='')}"
        raise ValueError(f"The account exists and is not suspended. To suspend it, PATCH {path}.")
    if "totp_secret" in person.details and not account["has_authenticator"]:
        person.lost.append("an authenticator, to an account that was already there")
    phone = person.details.get("phone")
    if person.phone_login and phone == account["phone"] and not account["phone_login"]:
        person.lost.append("a phone login, to an account that was already there; PATCH can set it")
    own = {account["username"], account["email"], account["pending_email"], phone}
    if phone in (None, account["phone"]) or not own >= set(person.logins.values()):
        return "existing"
    if account["phone"]:
        raise ValueError("The account exists with another phone number, and was not changed.")
    try:
        stack.accounts.update_account(
            account["account_id"], phone=phone, phone_login=person.phone_login, notify=False
        )
    except RefusedError as error:
        if error.problem.get("reason") != "not_a_first_number":
            raise
        person.lost.append("a phone number, to an account whose number has been removed")
        return "existing"
    return "phone_added"


@dataclass
class Totals:
    importing: AccountImport
    counts: Counter[str] = field(default_factory=Counter)
    lost: Losses = field(default_factory=Losses)
    left_out: Losses = field(default_factory=Losses)
    errors: list[dict[str, object]] = field(default_factory=list)
    preview: list[dict[str, object]] = field(default_factory=list)

    def add(self, row: int, person: Person | ValueError, done: str) -> None:
        if isinstance(person, LeftOutError):
            self.left_out.add(str(person), row)
        elif isinstance(person, ValueError):
            self.errors.append({"row": row, "error": str(person)})
        elif done == "deleted_since":
            self.counts[done] += 1
            self.left_out.add("deleted since an earlier import; --recreate brings it back", row)
        else:
            self._add_person(row, person, done)

    def _add_person(self, row: int, person: Person, done: str) -> None:
        stored, is_new = self._as_stored(person), done in ("valid", "created")
        mails = self.importing.invite and "status" not in self.importing.request_for(person)
        self.counts.update(
            {done: 1},
            suspended=person.suspended,
            unverified=person.unverified,
            pending=is_new and stored["status"] == _PENDING,
            without_phone="phone" not in stored,
            without_password="password" not in stored,
            hashes="password_hash" in person.details,
            authenticators=is_new and "authenticator" in stored,
            lost_authenticator=SECOND_FACTOR in person.lost,
            invited=is_new and mails and "email" in person.details,
        )
        for what in dict.fromkeys(person.lost):
            self.lost.add(what, row)
        if len(self.preview) < PREVIEW_ROWS:
            self.preview.append({"row": row, **stored})

    def _as_stored(self, person: Person) -> dict[str, object]:
        """No secret is in it."""
        body = self.importing.request_for(person)
        request = CreateAccount.model_construct(**body)
        stored = {
            "account_id": request.account_id,
            "username": request.username,
            "pending_email" if request.only_asks_for_email else "email": request.email,
            "phone": request.phone,
            "phone_login": request.phone_login,
            "status": request.status or (_PENDING if request.is_pending else "ACTIVE"),
            "password": not body.keys().isdisjoint(_PASSWORDS),
            "authenticator": "totp_secret" in body,
        }
        return {name: value for name, value in stored.items() if value}
