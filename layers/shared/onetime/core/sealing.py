"""Encryption for what has to be read back. Equal texts seal alike, so they can be compared."""

import base64
from functools import cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from onetime.core.keys import RootKey, base64url


def seal(root: RootKey, use: str, text: str) -> str:
    return base64url(_cipher(root, use).encrypt(text.encode(), None))


def unseal(root: RootKey, use: str, sealed: str) -> str:
    """Raises ValueError for anything that this stack has not sealed for this use."""
    try:
        return _cipher(root, use).decrypt(base64.urlsafe_b64decode(sealed + "=="), None).decode()
    except InvalidTag:
        raise ValueError("It was not sealed here.") from None


@cache
def _cipher(root: RootKey, use: str) -> AESSIV:
    return AESSIV(root.key(use))
