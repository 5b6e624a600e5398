"""The lists that an account is in: that of all accounts, and those of its addresses."""

from onetime.accounts.account import Account
from onetime.addresses.address import Address
from onetime.core.keys import RootKey
from onetime.storage.lists import Listing
from onetime.storage.writes import Key

ACCOUNTS = "list#accounts"


def holders_of(recipient_id: str) -> str:
    """Name the list of the accounts that have a number, or have asked for an e-mail address."""
    return f"list#holders#{recipient_id}"


def entries_of(account: Account, root: RootKey) -> set[Key]:
    pending = Address.email(account.pending_email) if account.pending_email else None
    held = (holders_of(address.id(root)) for address in (account.mobile, pending) if address)
    return {Key(name, account.id) for name in (ACCOUNTS, *held)}


def account_listing(root: RootKey) -> Listing:
    return Listing(["account#"], lambda item: list(entries_of(Account.model_validate(item), root)))
