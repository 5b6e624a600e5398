"""The lists that an account is in: that of all accounts, and those of its addresses."""

from onetime.accounts.account import Account
from onetime.addresses.address import Address
from onetime.core.keys import RootKey
from onetime.storage.lists import Listing
from onetime.storage.writes import Key

ACCOUNTS = "list#accounts"


def holders_of(recipient_id: str) -> str:
    """Name the list of accounts that have a number, or have asked for or replaced an address."""
    return f"list#holders#{recipient_id}"


def entries_of(account: Account, root: RootKey) -> set[Key]:
    # With no time, every replaced address that is still stored counts.
    replaced = set(account.but(now=0, suspended_at=None).addresses) - {
        account.mailbox,
        account.mobile,
    }
    pending = Address.email(account.pending_email) if account.pending_email else None
    held = (holders_of(a.id(root)) for a in (account.mobile, pending, *replaced) if a)
    return {Key(name, account.id) for name in (ACCOUNTS, *held)}


def account_listing(root: RootKey) -> Listing:
    return Listing(["account#"], lambda item: list(entries_of(Account.model_validate(item), root)))
