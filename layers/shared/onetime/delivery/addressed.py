"""The list of the links and the waiting jobs that name an address, so that they can be erased."""

from onetime.addresses.address import Address
from onetime.core.keys import RootKey
from onetime.outbox.jobs import JOB_PREFIX
from onetime.storage.items import Item
from onetime.storage.lists import Listing
from onetime.storage.writes import Key


def addressed_to(recipient_id: str) -> str:
    return f"list#addressed#{recipient_id}"


def addressed_listing(root: RootKey) -> Listing:
    def entries_of(item: Item) -> list[Key]:
        data = item.get("data", {})
        if address := data.get("email") or data.get("address"):
            to = Address.email(address) if "@" in address else Address.phone(address)
            recipient_id = to.id(root)
        else:
            recipient_id = item.get("recipient_id") or data.get("phone")  # A digest already.
        return [Key(addressed_to(recipient_id), item["pk"])] if recipient_id else []

    return Listing(["link#", JOB_PREFIX], entries_of)
