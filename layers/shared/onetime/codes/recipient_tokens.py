"""What a device keeps after a right code, to ask for the next one out of strangers' reach.

A token is its serial number and a digest that ties that to the address. A later success has a
higher serial, so the lane needs to remember only the highest that it has seen.
"""

import hmac
import re

from onetime.codes.state import Code
from onetime.core.keys import RootKey
from onetime.core.policy import RecipientTokenPolicy

_SERIALS_PER_SECOND = 1000


def token_for(used: Code, recipient_id: str, root: RootKey) -> str:
    serial = max(used.guessed_at * _SERIALS_PER_SECOND, (used.send.token or 0) + 1)
    return _token(serial, recipient_id, root)


def serial_of(
    token: str | None, recipient_id: str, root: RootKey, policy: RecipientTokenPolicy, now: int
) -> int | None:
    """Return the serial of an unexpired token for this recipient. Anything else counts as none."""
    if not token or not (shaped := re.fullmatch(r"([0-9]{1,16})\.[\w-]+", token, re.ASCII)):
        return None
    serial = int(shaped[1])
    genuine = hmac.compare_digest(token, _token(serial, recipient_id, root))
    return serial if genuine and serial // _SERIALS_PER_SECOND + policy.life > now else None


def _token(serial: int, recipient_id: str, root: RootKey) -> str:
    return f"{serial}.{root.digest('recipient-token', recipient_id, str(serial))}"
