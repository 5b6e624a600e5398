"""Lists accounts and finds them by address, and gives support their reports and erasure."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from onetime.accounts.account import Account, login_of
from onetime.accounts.shapes import AccountView
from onetime.accounts.store import ACCOUNTS, AccountStore, account_listing, holders_of
from onetime.addresses.address import Address
from onetime.authenticators.support import AuthenticatorReport
from onetime.codes.state import Condition
from onetime.core import telemetry
from onetime.core.channels import Channel
from onetime.core.clock import moment
from onetime.core.keys import RootKey
from onetime.core.models import ListRequest, Model
from onetime.core.policy import RecoveryPolicy
from onetime.delivery.refusals import Refusals
from onetime.links.state import Link
from onetime.passkeys.state import PasskeyList, PasskeyView
from onetime.storage.lists import Lists
from onetime.storage.writes import Item


class ListedAccount(AccountView):
    email_verified: bool
    locale: str | None
    created_at: datetime


class AccountList(Model):
    items: list[ListedAccount]
    next_cursor: str | None


class TemporaryPasswordState(Model):
    state: Condition
    issued_at: datetime
    failures: int
    resend_in: int = Field(description="While it works, a request before then sends nothing.")


class AccountReport(AccountView):
    authenticator: AuthenticatorReport | None
    passkeys: list[PasskeyView]
    temporary_password: TemporaryPasswordState | None
    recovers_by: list[Channel] = Field(description="Where a recovery's message could go now.")


@dataclass(frozen=True)
class AccountDirectory:
    accounts: AccountStore
    lists: Lists
    root: RootKey

    def page(self, request: ListRequest) -> AccountList:
        items, cursor = self.lists.page(ACCOUNTS, account_listing(self.root), request)
        telemetry.bind(accounts_between=items and [items[0]["id"], items[-1]["id"]])
        accounts = map(self.accounts.from_item, items)
        return AccountList(items=list(map(_listed, accounts)), next_cursor=cursor)

    def some_holding(self, address: Address, most: int) -> tuple[list[Account], bool]:
        """Return accounts that have the address, and whether those are all."""
        name = holders_of(address.id(self.root))
        items, is_all = self.lists.first(name, account_listing(self.root), most)
        return self._with_its_login(address, items), is_all

    def all_holding(self, address: Address) -> list[Account]:
        name = holders_of(address.id(self.root))
        return self._with_its_login(address, self.lists.whole(name, account_listing(self.root)))

    def _with_its_login(self, address: Address, items: list[Item]) -> list[Account]:
        owner = self.accounts.find(self.accounts.login_id(login_of(address)))
        others = [a for a in map(self.accounts.from_item, items) if not owner or a.id != owner.id]
        return [owner, *others] if owner else others


@dataclass(frozen=True)
class AccountsSupport:
    accounts: AccountStore
    refusals: Refusals
    recovery: RecoveryPolicy

    def report(self, account: Account, reaches: Callable[[Address], bool]) -> AccountReport:
        """`reaches` says whether an SMS or a mail can go to an address."""
        by_sms = self.recovery.sms and account.active
        addresses = [a for a in account.addresses if reaches(a) and (by_sms or not a.is_phone)]
        ways = dict.fromkeys(Channel.default_for(address.kind) for address in addresses)
        temporary, both = None, filter(None, [account.temporary, account.provisional_temporary])
        if kept := max(both, key=lambda password: password.issued_at, default=None):
            temporary = TemporaryPasswordState(
                state=kept.condition(self.recovery.failures, account.now),
                issued_at=moment(kept.issued_at),
                failures=len(kept.failures),
                resend_in=max(0, kept.replaceable_at(self.recovery) - account.now),
            )
        return AccountReport(
            **AccountView.of(account).model_dump(),
            authenticator=AuthenticatorReport.of(account.authenticator, account.now),
            passkeys=PasskeyList.of(account.passkeys, self.accounts.table).items,
            temporary_password=temporary,
            recovers_by=[] if account.status == "SUSPENDED" else list(ways),
        )

    def has_ended(self, link: Link) -> bool:
        """Say whether a change to the link's account, if it has one, has ended the link."""
        if link.account_id is None:
            return False
        account = self.accounts.get(link.account_id)
        return account is None or account.link_epoch(link.kind) != link.epoch

    def erase(self, to: Address) -> Counter[str]:
        """Erase the address's refused logins. Its accounts are the team's to change or delete."""
        return Counter(refusals=self.refusals.erase(self.accounts.login_id(login_of(to))))


def _listed(account: Account) -> ListedAccount:
    return ListedAccount(
        **dict(AccountView.of(account)),
        email_verified=account.email is not None and not account.never_activated,
        locale=next(iter(account.locales), None),
        created_at=moment(account.created_at),
    )
