"""A verification: one recipient proving one purpose, across any number of resends.

This module has its id, the action that it is bound to and the recipient token that it yields.
"""

import hmac
import json
import re
import secrets
from dataclasses import asdict, dataclass
from typing import Annotated, Self

from pydantic import AfterValidator, StringConstraints

from onetime.addresses.address import STORED_KINDS, Address
from onetime.codes.state import SERIALS_PER_SECOND, Code, CodeLocation, Lane
from onetime.core.keys import RootKey, seal, unseal
from onetime.core.models import not_blank
from onetime.core.policy import RecipientTokenPolicy

# Control characters and line breaks, and the two characters that speech markup cannot hold.
_NOT_IN_A_LINE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
LONGEST_ABOUT = 40


def one_line(text: str) -> str:
    if _NOT_IN_A_LINE.search(text):
        raise ValueError("it has a line break or a control character")
    return not_blank(text)


Reference = Annotated[str, StringConstraints(max_length=128), AfterValidator(one_line)]
About = Annotated[str, StringConstraints(max_length=LONGEST_ABOUT), AfterValidator(one_line)]


@dataclass(frozen=True)
class Action:
    """What a backend binds a code to, such as one payment."""

    reference: str | None = None
    about: str | None = None
    """The line that the message shows."""
    parts: dict[str, str] | None = None
    """The fields that `about` was made from, for an API that takes them separately."""

    def sealed(self, root: RootKey) -> str | None:
        """Encrypt the action for storage, since `about` may name a person. None if it is empty."""
        given = {name: value for name, value in asdict(self).items() if value}
        return seal(root, "action", json.dumps(given)) if given else None

    @classmethod
    def unsealed(cls, sealed: str | None, root: RootKey) -> Self:
        return cls(**json.loads(unseal(root, "action", sealed))) if sealed else cls()


@dataclass(frozen=True)
class Verification:
    """One verification. The `verification_id` that callers see is this object, encrypted.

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
    """Digest a code without the nonce, which a check by address would need a read to learn."""
    return root.digest("code-by-address", location.recipient_id, location.purpose, code)


def recipient_token_for(used: Code, recipient_id: str, root: RootKey) -> str:
    """Make the token that a device keeps after a right code, to use the `token` lane next time.

    A token is a serial and a digest that ties the serial to the address. A device's next token has
    a higher serial with the same last digits, so it replaces only that device's earlier token.
    """
    earlier = used.send.token
    device = (earlier or used.guessed_at) % SERIALS_PER_SECOND
    serial = max(used.guessed_at * SERIALS_PER_SECOND + device, (earlier or 0) + SERIALS_PER_SECOND)
    return _token(serial, recipient_id, root)


def serial_of(
    token: str | None, recipient_id: str, root: RootKey, policy: RecipientTokenPolicy, now: int
) -> int | None:
    """Return the serial of an unexpired token for this recipient. Anything else counts as none."""
    if not token or not (shaped := re.fullmatch(r"([0-9]{1,16})\.[\w-]+", token, re.ASCII)):
        return None
    serial = int(shaped[1])
    genuine = hmac.compare_digest(token, _token(serial, recipient_id, root))
    return serial if genuine and serial // SERIALS_PER_SECOND + policy.life > now else None


def _token(serial: int, recipient_id: str, root: RootKey) -> str:
    return f"{serial}.{root.digest('recipient-token', recipient_id, str(serial))}"
