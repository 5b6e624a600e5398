"""Finds the verification that a client names by its sid or by its address.

A sid is too short to hold the address as a verification id does, so an item maps one to the other.
"""

import base64
import re
from collections import Counter
from dataclasses import dataclass

from onetime.addresses.address import Address
from onetime.addresses.parsing import AddressParser
from onetime.codes.state import Code, CodeLocation, LaneState
from onetime.codes.store import Sought
from onetime.codes.verification import Verification
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.storage.table import Table
from onetime.storage.writes import Key, Put, key_of

SERVICE_SID = re.compile(r"VA[0-9a-fA-F]{32}")
_SID_PREFIX = "sid#"
# Twilio takes E.164. In a form, a + that was not escaped is lost, and what is left of the number
# must not be read as a national one.
E164_ONLY = AddressParser(default_country=None)


def sid_of(nonce: str) -> str:
    return "VE" + base64.urlsafe_b64decode(nonce + "==").hex()


def purpose_of(service_sid: str) -> str:
    """Use a service sid as a purpose. Onetime's own purposes have no capitals, so none clash."""
    if not SERVICE_SID.fullmatch(service_sid):
        detail = "A service sid is VA and 32 hex digits. Any such sid will do."
        raise RefusedError(Refusal.INVALID_REQUEST, detail)
    return service_sid


def not_found() -> RefusedError:
    detail = "This service has no such verification, or it has expired or ended. Start a new one."
    return RefusedError(Refusal.NOT_FOUND, detail)


@dataclass(frozen=True)
class Sids:
    table: Table
    root: RootKey

    def remember(self, verification: Verification, code: Code) -> None:
        item = {"verification_id": verification.id(self.root), "ttl": code.expires_at}
        key = sid_key(sid_of(code.nonce))
        # Erasure must find this item's sealed address, and a lane keeps only its last two codes.
        for_erasure = Key(verification.location(self.root).key.pk, key.pk)
        try:
            self.table.transact(Put(key, item), Put(for_erasure, {"ttl": code.expires_at}))
        except UnavailableError as error:
            detail = "The code was sent, and its sid could not be stored. Check it by `To`."
            raise UnavailableError(error.reason, detail) from error

    def erase(self, to: Address) -> Counter[str]:
        items = self.table.query(f"to#{to.id(self.root)}")
        pointers = [key_of(item) for item in items if item["sk"].startswith(_SID_PREFIX)]
        lanes = (LaneState.of(item) for item in items if item["sk"].startswith("code"))
        # Stored format 6 had no pointers, so its sids are found through their codes.
        unlisted = (sid_key(sid_of(code.nonce)) for lane in lanes for code in lane.codes.values())
        self.table.delete_all([*(Key(pointer.sk) for pointer in pointers), *unlisted])
        self.table.delete_all(pointers)
        return Counter()

    def by_address(self, service_sid: str, typed: str) -> tuple[Address, Sought]:
        purpose, to = purpose_of(service_sid), E164_ONLY.either(typed)
        return to, Sought(CodeLocation(to.id(self.root), "backend", purpose), nonce=None)

    def by_sid(self, service_sid: str, sid: str) -> tuple[Address, Sought]:
        purpose, kept = purpose_of(service_sid), self.table.get(sid_key(sid[:64]))
        verification = Verification.from_id(kept.get("verification_id", ""), self.root)
        if verification is None or verification.purpose != purpose:
            raise not_found()
        return verification.to, Sought(verification.location(self.root), verification.nonce)


def sid_key(sid: str) -> Key:
    return Key(_SID_PREFIX + sid.lower())
