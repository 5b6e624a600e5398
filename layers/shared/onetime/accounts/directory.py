"""Finds accounts by something other than a login: all of them, or those with an address."""

from datetime import datetime

from onetime.accounts.account import Account, login_of
from onetime.accounts.listing import ACCOUNTS, account_listing, holders_of
from onetime.accounts.store import AccountStore
from onetime.accounts.view import AccountView
from onetime.addresses.address import Address
from onetime.core.clock import moment
from onetime.core.components import component
from onetime.core.keys import RootKey
from onetime.core.models import ListRequest, Model
from onetime.storage.items import Item
from onetime.storage.lists import Lists


class ListedAccount(AccountView):
    email_verified: bool
    locale: str | None
    created_at: datetime


class AccountList(Model):
    items: list[ListedAccount]
    next_cursor: str | None


@component
class AccountDirectory:
    accounts: AccountStore
    lists: Lists
    root: RootKey

    def page(self, request: ListRequest) -> AccountList:
        items, cursor = self.lists.page(ACCOUNTS, account_listing(self.root), request)
        return AccountList(
            items=[_listed(self._account(item)) for item in items], next_cursor=cursor
        )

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
        others = [self._account(item) for item in items if not owner or item["id"] != owner.id]
        return [owner, *others] if owner else others

    def _account(self, item: Item) -> Account:
        return Account.model_validate(item).as_of(self.accounts.clock.now())


def _listed(account: Account) -> ListedAccount:
    return ListedAccount(
        **dict(AccountView.of(account)),
        email_verified=account.email is not None and not account.never_activated,
        locale=next(iter(account.locales), None),
        created_at=moment(account.created_at),
    )
