"""A verification: one recipient proving one purpose, across any number of resends."""

import json
import secrets
from typing import Self

from onetime.addresses.address import STORED_KINDS, Address
from onetime.codes.lanes import CodeLocation, Lane
from onetime.core.components import component
from onetime.core.keys import RootKey
from onetime.core.sealing import seal, unseal


@component
class Verification:
    """Its id is this object, encrypted.

    So the id cannot be guessed or forged, a check finds its item without a lookup, and the table
    never holds the address. AES-SIV is deterministic, which lets a resend return the same id.
    """

    to: Address
    purpose: str
    nonce: str
    """Names the verification in the table and the logs, and is its proof's `jti`."""
    lane: Lane

    @classmethod
    def start(cls, to: Address, purpose: str, lane: Lane) -> Self:
        return cls(to, purpose, secrets.token_urlsafe(16), lane)

    @classmethod
    def from_id(cls, verification_id: str, root: RootKey) -> Self | None:
        try:
            fields = json.loads(unseal(root, "verification-id", verification_id))
        except ValueError:
            return None
        kind, address, country, purpose, nonce, *lane = fields
        to = Address.from_stored(kind, address, country)
        return cls(to, purpose, nonce, *(lane or ["public"]))

    def id(self, root: RootKey) -> str:
        fields = [STORED_KINDS[self.to.kind], self.to.value, self.to.country]
        fields += [self.purpose, self.nonce]
        fields += [] if self.lane == "public" else [self.lane]
        return seal(root, "verification-id", json.dumps(fields, separators=(",", ":")))

    def location(self, root: RootKey) -> CodeLocation:
        return CodeLocation(self.to.id(root), self.lane, self.purpose)

    def digest_of(self, code: str, root: RootKey) -> str:
        return root.digest("code", self.nonce, code)


def digest_by_address(location: CodeLocation, code: str, root: RootKey) -> str:
    """A check by address does not know the nonce, and reading it first would be a second call."""
    return root.digest("code-by-address", location.recipient_id, location.purpose, code)
