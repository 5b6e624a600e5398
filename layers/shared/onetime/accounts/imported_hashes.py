"""The password hashes of other systems that an account can be created with."""

import base64
import hashlib
import hmac
import re
import time
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from argon2 import low_level

# Django names the algorithm first, and Spring Security names it in braces.
_BCRYPT = re.compile(
    r"(?:bcrypt\$|(?P<digested>bcrypt_sha256\$)|\{bcrypt\})?"
    r"(?P<hash>\$2[aby]\$(?P<cost>0[4-9]|[12][0-9]|3[01])\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31})"
)
_ARGON2 = re.compile(
    r"(?:argon2|\{argon2\})?(?P<hash>\$argon2(?P<type>id|i|d)\$(?:v=(?:16|19)\$)?"
    r"(?P<costs>(?:[mtp]=[1-9][0-9]{0,8}[,$]){3})"
    r"(?P<salt>[A-Za-z0-9+/]{11,})\$(?P<digest>[A-Za-z0-9+/]{22,}))"
)
_PBKDF2 = re.compile(
    r"pbkdf2_(?P<name>sha256|sha1)\$(?P<rounds>[1-9][0-9]{0,8})\$(?P<salt>[!-#%-~]+)\$"
    r"(?P<digest>[A-Za-z0-9+/]+=)"
)
LONGEST_HASH = 512
BCRYPT_BYTES = 72
_MOST_ARGON2_KIB, _MOST_ARGON2_LANES = 256 * 1024, 64


class ImportedHash(NamedTuple):
    is_of: Callable[[bytes], bool]
    sample: str
    """A quick hash of the same algorithm."""
    work: float
    """How many times as long this one takes."""
    memory_kib: int = 0
    cuts_passwords: bool = False
    """It knows only a password's first BCRYPT_BYTES."""

    def cpu_seconds(self) -> float:
        """Estimate one comparison on this processor. Trying it could take for ever."""
        return self.work * _cpu_seconds_of(self.sample)


def read_hash(text: str) -> ImportedHash:
    """Raises ValueError, which says why and never quotes the text."""
    for shape, read in ((_BCRYPT, _bcrypt), (_ARGON2, _argon2), (_PBKDF2, _pbkdf2)):
        if len(text) <= LONGEST_HASH and (parts := shape.fullmatch(text)):
            return read(parts)
    raise ValueError("only a whole bcrypt, Argon2 or Django PBKDF2 hash can be imported")


def _bcrypt(parts: re.Match[str]) -> ImportedHash:
    def is_of(password: bytes) -> bool:
        import bcrypt  # Only a stack with such accounts loads it.

        if parts["digested"]:
            password = hashlib.sha256(password).hexdigest().encode()
        # The systems that made these cut a longer password off. This library would refuse it.
        return bcrypt.checkpw(password[:BCRYPT_BYTES], parts["hash"].encode())

    return ImportedHash(
        is_of,
        f"$2b$07${'.' * 53}",
        work=2 ** (int(parts["cost"]) - 7),
        cuts_passwords=not parts["digested"],
    )


def _argon2(parts: re.Match[str]) -> ImportedHash:
    costs = {name: int(value) for name, value in re.findall(r"(\w)=(\d+)", parts["costs"])}
    memory, passes, lanes = (costs.get(name, 0) for name in "mtp")
    if not (
        passes and 1 <= lanes <= _MOST_ARGON2_LANES and 8 * lanes <= memory <= _MOST_ARGON2_KIB
    ):
        raise ValueError("an Argon2 hash may ask for up to 256 MiB and 64 lanes")
    salt, digest = _unpadded(parts["salt"]), _unpadded(parts["digest"])
    if len(digest) % 8:  # Its length is free, but any other comes of a column that was too narrow.
        raise ValueError("this hash is cut short or damaged")
    version = 19 if "$v=19$" in parts["hash"] else 16

    def is_of(password: bytes) -> bool:
        kind = low_level.Type[parts["type"].upper()]
        made = low_level.hash_secret_raw(
            password, salt, passes, memory, lanes, len(digest), kind, version
        )
        return hmac.compare_digest(made, digest)

    sample = f"$argon2id$v=19$m=32768,t=1,p=1${'A' * 22}${'A' * 43}"
    return ImportedHash(is_of, sample, work=memory * passes / 32768, memory_kib=memory)


def _pbkdf2(parts: re.Match[str]) -> ImportedHash:
    name, rounds, digest = parts["name"], int(parts["rounds"]), _unpadded(parts["digest"])
    if len(digest) != hashlib.new(name).digest_size:
        raise ValueError("this hash is cut short or damaged")

    def is_of(password: bytes) -> bool:
        made = hashlib.pbkdf2_hmac(name, password, parts["salt"].encode(), rounds)
        return hmac.compare_digest(made, digest)

    sample = f"pbkdf2_{name}$20000$salt${base64.b64encode(bytes(len(digest))).decode()}"
    return ImportedHash(is_of, sample, work=rounds / 20000)


def _unpadded(encoded: str) -> bytes:
    try:
        return base64.b64decode(encoded + "==")
    except ValueError:
        raise ValueError("this hash is cut short or damaged") from None


@cache
def _cpu_seconds_of(sample: str) -> float:
    """Take the best of a few, in processor time, so that a busy moment refuses no hash."""

    def once() -> float:
        started = time.thread_time()
        read_hash(sample).is_of(b"")
        return time.thread_time() - started

    return min(once() for _ in range(3))
