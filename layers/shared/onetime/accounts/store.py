"""Stores accounts, the items that keep each login unique, and the lists that find accounts."""

import re
from contextlib import suppress
from dataclasses import dataclass

from onetime.accounts.account import LONGEST_ID, Account, login_of
from onetime.accounts.announcements import (
    Cause,
    account_event,
    announcing,
    changes,
    telling_other_holders,
)
from onetime.addresses.address import Address
from onetime.addresses.parsing import AddressParser
from onetime.codes.store import ending_login_codes
from onetime.core import telemetry
from onetime.core.clock import MINUTE, Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.telemetry import Metric
from onetime.core.typed_text import fold
from onetime.delivery.history import addressed_listing
from onetime.passkeys.state import passkey_key
from onetime.storage.lists import Listing, entering
from onetime.storage.table import ConditionFailedError, Table, new_marker
from onetime.storage.writes import ABSENT, Delete, Item, Key, Put, Update, Write

_PREFIX = "account#"
_BY_THE_OWNER = Cause()
_LIKE_A_NUMBER = re.compile(r"(tel:)?[\W\d]{7,40}")

ACCOUNTS = "list#accounts"


class LoginTakenError(RefusedError):
    def __init__(self, owners: dict[str, str]) -> None:
        detail = f"Another account has this {' and '.join(owners)}."
        super().__init__(Refusal.LOGIN_TAKEN, detail, taken=owners)
        self.owners = owners


@dataclass(frozen=True)
class AccountStore:
    table: Table
    addresses: AddressParser
    root: RootKey
    clock: Clock

    def login_id(self, login: str) -> str:
        return login_id_of(login, self.root)

    def readings(self, login: str, country: str | None = None) -> list[str]:
        """List what a typed login can mean, the most literal first.

        A username from stored format 1 may have invisible characters, and any may be all digits.
        """
        readings = [login, fold(login)]
        if _LIKE_A_NUMBER.fullmatch(readings[-1]):
            with suppress(RefusedError):
                readings.append(login_of(self.addresses.either(readings[-1], country)))
        return list(dict.fromkeys(readings))

    def stored_login_id(self, login: str, country: str | None = None) -> str:
        """Identify a typed login by the first reading that an account has, or else by the last."""
        *literal, last = self.readings(login, country)
        stored = [reading for reading in literal if self.table.get(login_key(reading, self.root))]
        return self.login_id(stored[0] if stored else last)

    def get(self, account_id: str) -> Account | None:
        item = self.table.get(account_key(account_id))
        return self.from_item(item) if item else None

    def from_item(self, item: Item) -> Account:
        return Account.model_validate(item).as_of(self.clock.now())

    def existing(self, account_id: str) -> Account:
        """Return the account that the backend names, or refuse as NOT_FOUND."""
        account = self.get(account_id[: LONGEST_ID + 1])
        if account is None:
            raise RefusedError(Refusal.NOT_FOUND, "There is no account with this id.")
        telemetry.bind(account=account.id)
        return account

    def find(self, login_id: str) -> Account | None:
        """Find an account by a login's digest, with two reads whether or not there is one."""
        account = self.find_recoverable(login_id)
        return account if account and self.logs_in_with(login_id, account) else None

    def find_recoverable(self, login_id: str) -> Account | None:
        """Like `find`, but also by a settled login that a session has replaced."""
        owner = self.table.get(_claim_key(login_id)).get("account_id")
        account = self.get(owner or login_id)
        logins = [*account.logins, *account.replaced_logins] if account else []
        return account if login_id in map(self.login_id, logins) else None

    def logs_in_with(self, login_id: str, account: Account) -> bool:
        return login_id in map(self.login_id, account.logins)

    def address_named(self, login_id: str, account: Account) -> Address | None:
        return next((a for a in account.addresses if self.login_id(login_of(a)) == login_id), None)

    def save(
        self, old: Account | None, new: Account, *also: Write, cause: Cause = _BY_THE_OWNER
    ) -> None:
        """Store a change with its logins, events and notices, all or nothing.

        Raises:
            LoginTakenError: Another account has one of the new logins, or the new id.
            ConditionFailedError: The account has changed since it was read, or `also` failed.
        """
        now, before, new = self.clock.now(), old or new, new.to_store()
        held, holding = held_logins(old if old and old.version else None), held_logins(new)
        claims = {
            login: self._claiming(login, new, until)
            for login, until in holding.items()
            if (login, until) not in held.items()
        }
        listed = entries_of(old, self.root) if old and old.version else set()
        entries = entries_of(new, self.root)
        try:
            self.table.transact(
                new.saving(account_key(new.id)),
                *claims.values(),
                *self._freeing({login: held[login] for login in held.keys() - holding.keys()}),
                *(entering(entry, account_key(new.id)) for entry in entries - listed),
                *map(Delete, listed - entries),
                *(self._ending_login_codes(before, new) if new.epoch != before.epoch else []),
                *addressed_listing(self.root).with_entries(
                    *announcing(before, new, now, cause),
                    *telling_other_holders(old, new, self.root),
                    *also,
                ),
            )
        except ConditionFailedError as error:
            named = {claim.key: _field_of(login) for login, claim in claims.items()}
            named |= {} if old else {account_key(new.id): "account_id"}
            if error.found.keys() <= named.keys():
                owners = {
                    named[k]: item.get("account_id", new.id) for k, item in error.found.items()
                }
                raise LoginTakenError(owners) from None
            raise
        for change in changes(before, new):
            since = None if before.verified_at is None else now - before.verified_at
            telemetry.record(
                "account_changed",
                {Metric.ACCOUNT_CHANGES: 1},
                account=new.id,
                change=change,
                since_verified=since,
            )

    def delete(self, account: Account, *also: Write, cause: Cause) -> None:
        entries = map(Delete, entries_of(account, self.root))
        self.table.transact(
            account.deleting(account_key(account.id)),
            *self._freeing(held_logins(account)),
            *entries,
            *(Delete(passkey_key(passkey_id)) for passkey_id in account.passkeys),
            *self._ending_login_codes(account),
            account_event("deleted", account, self.clock.now(), cause).recording(),
            *also,
        )

    def swap_hash(self, account_id: str, old: str, new: str) -> None:
        """Store another hash of the same password, without ending sessions or sending notices."""
        write = Update(
            account_key(account_id),
            "SET #password_hash = :new, #version = :marker",
            when=["#password_hash = :old"],
            values={"old": old, "new": new, "marker": new_marker()},
        )
        with suppress(ConditionFailedError):  # The hash has changed since it was read.
            self.table.update(write)

    def try_temporary_password(
        self, account_id: str, guess: str, *, failures: int
    ) -> Account | None:
        """Judge a guess, and count it in the same write if it is wrong.

        Returns the account if the guess is one of its temporary passwords, used or not. Counting
        stops at `failures`, so that a stranger's guesses cannot keep failing the owner's writes.
        """
        now, marker = self.clock.now(), new_marker()
        has_room = "size(#temporary.#failures) < :failures"
        unexpired = "#temporary.#expires_at > :now"
        wrong = "#temporary.#answer <> :guess"
        not_counted_yet = "NOT contains(#temporary.#failures, :marker)"
        write = Update(
            account_key(account_id),
            "SET #temporary.#failures = list_append(#temporary.#failures, :markers),"
            " #temporary.#failed_at = :now, #version = :marker",
            when=[unexpired, has_room, wrong, not_counted_yet],
            values={
                "markers": [marker],
                "marker": marker,
                "failures": failures,
                "guess": guess,
                "now": now,
            },
        )
        try:
            item = self.table.update(write)
        except ConditionFailedError as error:
            item = error.item
        account = self.from_item(item) if item else None
        # A provisional number's password is a long one, so its misses need no count.
        kept = filter(None, [account.temporary, account.provisional_temporary] if account else [])
        is_right = any(t.answer == guess and t.takes_guesses(failures, now) for t in kept)
        return account if is_right else None

    def _claiming(self, login: str, account: Account, until: int | None) -> Put:
        return Put(
            login_key(login, self.root),
            {"account_id": account.id} | ({"ttl": until} if until else {}),
            when=[f"{ABSENT} OR #account_id = :id OR #ttl <= :now"],
            values={"id": account.id, "now": self.clock.now()},
        )

    def _freeing(self, logins: dict[str, int | None]) -> list[Delete]:
        """Release logins, except any about to lapse, which another account may claim first."""
        soon = self.clock.now() + MINUTE
        return [
            Delete(login_key(name, self.root))
            for name, at in logins.items()
            if (at or soon) >= soon
        ]

    def _ending_login_codes(self, *accounts: Account) -> list[Put]:
        addresses = {address for account in accounts for address in account.addresses}
        return [ending_login_codes(a.id(self.root), self.clock.now()) for a in addresses]


def held_logins(account: Account | None) -> dict[str, int | None]:
    """Map each login that the account holds to when its claim lapses, or None for never."""
    if account is None:
        return {}
    replaced = account.replaced_logins
    until = dict.fromkeys(replaced) if account.suspended_at else replaced
    return {**until, **dict.fromkeys(account.logins)}


def _field_of(login: str) -> str:
    return "phone" if login.startswith("tel:") else "email" if "@" in login else "username"


def account_key(account_id: str) -> Key:
    return Key(_PREFIX + account_id)


def login_id_of(login: str, root: RootKey) -> str:
    return root.digest("login", login)


def login_key(login: str, root: RootKey) -> Key:
    return _claim_key(login_id_of(login, root))


def _claim_key(login_id: str) -> Key:
    return Key(f"login#{login_id}")


def holders_of(recipient_id: str) -> str:
    """Name the list of accounts that have a number, or have asked for or replaced an address."""
    return f"list#holders#{recipient_id}"


def entries_of(account: Account, root: RootKey) -> set[Key]:
    # As of time 0, no stored replaced address has lapsed, so all of them are listed.
    replaced = set(account.but(now=0, suspended_at=None).addresses) - {
        account.mailbox,
        account.mobile,
    }
    pending = Address.email(account.pending_email) if account.pending_email else None
    held = (holders_of(a.id(root)) for a in (account.mobile, pending, *replaced) if a)
    return {Key(name, account.id) for name in (ACCOUNTS, *held)}


def account_listing(root: RootKey) -> Listing:
    return Listing(["account#"], lambda item: list(entries_of(Account.model_validate(item), root)))
