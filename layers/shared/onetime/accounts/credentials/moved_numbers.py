"""Carriers give numbers to new people, who must not be able to recover the former holder's account.

A number has moved on if the account has not used it for six months, and another account has proved
it since that last use.
"""

from dataclasses import dataclass
from functools import partial

from onetime.accounts.account import Account
from onetime.accounts.announcements import RECOVERY, Cause
from onetime.accounts.store import AccountStore, holders_of
from onetime.accounts.work import NumberProvedWork
from onetime.addresses.address import Address
from onetime.core.clock import DAY
from onetime.core.keys import RootKey
from onetime.outbox.jobs import Job
from onetime.storage.migration import upgraded_at
from onetime.storage.table import Table, until_settled

_UNUSED_FOR = 183 * DAY


@dataclass(frozen=True)
class MovedNumbers:
    accounts: AccountStore
    table: Table
    root: RootKey

    def run(self, job: Job[NumberProvedWork]) -> None:
        """Take a proved number from former holders. Recovery checks too, if this is late."""
        for account in self._holders(job.data.number):
            for number in (a for a in account.addresses if a.id(self.root) == job.data.number):
                until_settled(partial(self._note, account.id, number, job.created_at))
                self.release_if_moved(account, number)

    def release_if_moved(self, account: Account, number: Address) -> bool:
        """Say whether the number has moved on. If so, the account gives it up if it can."""
        if not self._has_moved(account, number):
            return False
        until_settled(partial(self._release, account.id, number))
        return True

    def _note(self, account_id: str, number: Address, proved_at: int) -> None:
        """Record the other account's proof here, since it may drop the number in six months."""
        old = self.accounts.get(account_id)
        if old and (new := old.contested(number, proved_at)) != old:
            self.accounts.save(old, new)

    def _has_moved(self, account: Account, number: Address) -> bool:
        replaced = account.replaced_phone if number != account.mobile else None
        used_at = replaced.used_at if replaced else account.phone_used_at
        used_at = used_at or upgraded_at(self.table, account.now)
        if account.now < used_at + _UNUSED_FOR:
            return False
        others = (other for other in self._holders(number.id(self.root)) if other.id != account.id)
        contested_at = replaced.contested_at if replaced else account.phone_contested_at
        return contested_at >= used_at or any(
            other.proved_numbers.get(number, 0) >= used_at for other in others
        )

    def _release(self, account_id: str, number: Address) -> None:
        old = self.accounts.get(account_id)
        if old and old.mobile == number and self._has_moved(old, number):
            new = old.with_phone(None)
            if new.logins:  # With no other login, it keeps the number for support to sort out.
                self.accounts.save(old, new, cause=Cause(RECOVERY, number_moved=True))

    def _holders(self, recipient_id: str) -> list[Account]:
        entries = self.table.query(holders_of(recipient_id))
        return list(filter(None, (self.accounts.get(entry["sk"]) for entry in entries)))
