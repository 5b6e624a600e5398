"""Other systems' password hashes: reading those that can be imported, and recognising the rest."""

import base64
import hashlib
import hmac
import math
import re
import time
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from argon2 import low_level
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from onetime.core.typed_text import visible

LONGEST_HASH = 512
BCRYPT_BYTES = 72

# Django names the algorithm first, and Spring Security names it in braces.
_BCRYPT = re.compile(
    r"(?:bcrypt\$|(?P<digested>bcrypt_sha256\$)|\{bcrypt\}|(?P<wordpress>\$wp))?"
    r"(?P<hash>\$2[aby]\$(?P<cost>0[4-9]|[12][0-9]|3[01])\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31})"
)
_ARGON2 = re.compile(
    r"(?:argon2|\{argon2\})?(?P<hash>\$argon2(?P<type>id|i|d)\$(?:v=(?:16|19)\$)?"
    r"(?P<costs>(?:[mtp]=[1-9][0-9]{0,8}[,$]){3})"
    r"(?P<salt>[A-Za-z0-9+/]{11,})\$(?P<digest>[A-Za-z0-9+/]{22,}))"
)
_DJANGO_PBKDF2 = re.compile(
    r"pbkdf2_(?P<name>sha256|sha1)\$(?P<rounds>[1-9][0-9]{0,8})\$(?P<salt>[!-#%-~]+)\$"
    r"(?P<digest>[A-Za-z0-9+/]+=)"
)
_BASE64 = "[A-Za-z0-9+/.]+={0,2}"
_PBKDF2 = re.compile(
    r"\$pbkdf2(?:-(?P<name>sha1|sha256|sha512))?\$(?:i=)?(?P<rounds>[1-9][0-9]{0,8})(?:,l=\d+)?"
    rf"\$(?P<encoded_salt>{_BASE64})\$(?P<digest>{_BASE64})"
)
_PHPASS_DIGITS = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_PHPASS = re.compile(
    r"\$[PH]\$(?P<cost>[5-9A-S])(?P<salt>[./A-Za-z0-9]{8})(?P<digest>[./A-Za-z0-9]{22})"
)
# Firebase has no one-line form. This is the one that Supabase takes.
_FIREBASE = re.compile(
    r"\$fbscrypt\$v=1,n=(?P<cost>[1-9]|1[0-4]),r=(?P<rounds>[1-8]),p=1,"
    rf"(?:ss=(?P<separator>{_BASE64})?,)?sk=(?P<key>{_BASE64})"
    rf"\$(?P<salt>{_BASE64})\$(?P<digest>{_BASE64})"
)
_DAMAGED = "this hash is cut short or damaged"
_PHPASS_SLOWDOWN = 16
_MOST_ARGON2_KIB, _MOST_ARGON2_LANES = 256 * 1024, 64

_DIGEST = r"(?:md[45]|sha-?(?:1|224|256|384|512))"
_ENCODED = r"[A-Za-z0-9+/.=_-]"
_FORMATS = [
    # crypt(3) and PHC strings: $name$, then parameters, salt and digest.
    rf"\$(?:[1-9]|2[abxy]|g?y|a|apr1|nt|shiro\d|{_DIGEST})(?:,rounds=\d+)?\$\S*{_ENCODED}{{20}}",
    r"2[abxy]\$\d\d\$[./A-Za-z0-9]{53}",  # A shell has taken bcrypt's first $.
    # These may be cut short, as Argon2's commas do in a CSV file.
    r"\$(?:argon2(?:id|i|d)|scrypt|pbkdf2[\w-]*|bcrypt[\w-]*|firescrypt|fbscrypt)\$\S",
    # phpass, as in WordPress, phpBB and Drupal.
    r"U?\$[PHS]\$[./A-Za-z0-9]{31,}",
    # Django and Werkzeug name the algorithm first.
    rf"(?:pbkdf2|argon2|bcrypt|scrypt|crypt|unsalted|{_DIGEST})[\w-]*[$:]\S*[$:]\S{{13,}}",
    # LDAP, Dovecot and Spring Security name it in braces.
    r"\{(?:s?sha|s?md[45]|b?crypt|scrypt|blf-crypt|argon2|pbkdf2|pkcs5s2)[\w@.-]*\}\S{13,}",
    # MySQL, PostgreSQL, ASP.NET Identity and Keycloak.
    r"\*[0-9A-F]{40}",
    r"md5[0-9a-f]{32}|SCRAM-SHA-\d+\$\S{40,}",
    rf"AQAAAA{_ENCODED}{{70,}}",
    r"\"(?:salt|secretData)\\?\"\s*:",
]
# A real hash is far shorter, and the limit bounds the time that a match can take.
_LONGEST = 1024


class ImportedHash(NamedTuple):
    is_of: Callable[[bytes], bool]
    sample: str
    """A quick hash of the same algorithm."""
    work: float
    """How many times as long as `sample` this hash takes to check."""
    memory_kib: int = 0
    cuts_passwords: bool = False
    """The hash covers only a password's first BCRYPT_BYTES."""
    trims_passwords: bool = False
    """The hash ignores spaces around a password."""

    def cpu_seconds(self) -> float:
        """Estimate one comparison from `sample`, since the real hash could take for ever."""
        return self.work * _cpu_seconds_of(self.sample)


def read_hash(text: str) -> ImportedHash:
    """Parse another system's hash, or raise a ValueError that never quotes the text."""
    readers = {
        _BCRYPT: _bcrypt,
        _ARGON2: _argon2,
        _DJANGO_PBKDF2: _pbkdf2,
        _PBKDF2: _pbkdf2,
        _PHPASS: _phpass,
        _FIREBASE: _firebase,
    }
    for shape, read in readers.items():
        if len(text) <= LONGEST_HASH and (parts := shape.fullmatch(text)):
            return read(parts)
    raise ValueError("only a whole bcrypt, Argon2, PBKDF2, WordPress or Firebase hash is taken")


def _bcrypt(parts: re.Match[str]) -> ImportedHash:
    def is_of(password: bytes) -> bool:
        import bcrypt  # Only a stack with imported bcrypt hashes pays for loading it.

        if parts["digested"]:
            password = hashlib.sha256(password).hexdigest().encode()
        if parts["wordpress"]:
            password = base64.b64encode(hmac.digest(b"wp-sha384", password, "sha384"))
        # Other systems cut a longer password off, whereas this library would refuse it.
        return bcrypt.checkpw(password[:BCRYPT_BYTES], parts["hash"].encode())

    plain = ImportedHash(is_of, f"$2b$07${'.' * 53}", work=2 ** (int(parts["cost"]) - 7))
    if parts["wordpress"]:
        return _as_wordpress_types(plain)
    return plain._replace(cuts_passwords=not parts["digested"])


def _phpass(parts: re.Match[str]) -> ImportedHash:
    rounds = 2 ** _PHPASS_DIGITS.index(parts["cost"])
    # phpass writes six bits to a character, the lowest first.
    bits = sum(_PHPASS_DIGITS.index(c) << 6 * place for place, c in enumerate(parts["digest"]))

    def is_of(password: bytes) -> bool:
        made = parts["salt"].encode()
        for _ in range(rounds + 1):
            made = hashlib.md5(made + password).digest()  # noqa: S324 - phpass is made of it.
        return hmac.compare_digest(made + b"\0", bits.to_bytes(17, "little"))

    # Each round reads the whole password, so this allows for the longest that a login takes.
    work = rounds / 2**13 * _PHPASS_SLOWDOWN
    return _as_wordpress_types(ImportedHash(is_of, f"$P$B{'.' * 30}", work))


def _as_wordpress_types(plain: ImportedHash) -> ImportedHash:
    """Try a password as WordPress hashed it: trimmed, and from its forms with quotes escaped."""

    def is_of(password: bytes) -> bool:
        trimmed = password.strip()
        forms = dict.fromkeys([re.sub(rb"""['"\\]""", rb"\\\g<0>", trimmed), trimmed])
        return any(map(plain.is_of, forms))

    return plain._replace(is_of=is_of, work=2 * plain.work, trims_passwords=True)


def _argon2(parts: re.Match[str]) -> ImportedHash:
    costs = {name: int(value) for name, value in re.findall(r"(\w)=(\d+)", parts["costs"])}
    memory, passes, lanes = (costs.get(name, 0) for name in "mtp")
    if not (
        passes and 1 <= lanes <= _MOST_ARGON2_LANES and 8 * lanes <= memory <= _MOST_ARGON2_KIB
    ):
        raise ValueError("an Argon2 hash may ask for up to 256 MiB and 64 lanes")
    salt, digest = _unpadded(parts["salt"]), _unpadded(parts["digest"])
    if len(digest) % 8:  # Any other length means that a narrow column cut the digest short.
        raise ValueError(_DAMAGED)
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
    name, rounds, digest = parts["name"] or "sha1", int(parts["rounds"]), _unpadded(parts["digest"])
    is_django = parts.re is _DJANGO_PBKDF2
    salt = parts["salt"].encode() if is_django else _unpadded(parts["encoded_salt"])
    block = hashlib.new(name).digest_size
    if len(digest) not in ([block] if is_django else [block, 32, 64]):  # Keycloak's can be longer.
        raise ValueError(_DAMAGED)

    def is_of(password: bytes) -> bool:
        made = hashlib.pbkdf2_hmac(name, password, salt, rounds, len(digest))
        return hmac.compare_digest(made, digest)

    sample = f"$pbkdf2-{name}$20000$salt${base64.b64encode(bytes(block)).decode()}"
    return ImportedHash(is_of, sample, work=rounds / 20000 * math.ceil(len(digest) / block))


def _firebase(parts: re.Match[str]) -> ImportedHash:
    """Firebase's hash is the project's signer key, encrypted under the password's scrypt key."""
    signer_key, digest = _unpadded(parts["key"]), _unpadded(parts["digest"])
    salt = _unpadded(parts["salt"]) + _unpadded(parts["separator"] or "")
    blocks, rounds = 2 ** int(parts["cost"]), int(parts["rounds"])
    if len(digest) != len(signer_key) or len(digest) < 16:
        raise ValueError(f"{_DAMAGED}, or the signer key is")

    def is_of(password: bytes) -> bool:
        key = hashlib.scrypt(password, salt=salt, n=blocks, r=rounds, p=1, dklen=32)
        cipher = Cipher(algorithms.AES(key), modes.CTR(bytes(16)))
        return hmac.compare_digest(cipher.encryptor().update(signer_key), digest)

    sample = f"$fbscrypt$v=1,n=14,r=8,p=1,sk={'A' * 22}$salt${'A' * 22}"
    return ImportedHash(
        is_of, sample, work=blocks * rounds / 2**17, memory_kib=blocks * rounds // 8
    )


def _unpadded(encoded: str) -> bytes:
    try:
        return base64.b64decode(encoded.replace(".", "+") + "==")  # passlib writes . for +.
    except ValueError:
        raise ValueError(_DAMAGED) from None


@cache
def _cpu_seconds_of(sample: str) -> float:
    """Time a sample hash. The best of three keeps a busy moment from refusing an import."""

    def once() -> float:
        started = time.thread_time()
        read_hash(sample).is_of(b"")
        return time.thread_time() - started

    return min(once() for _ in range(3))


def looks_like_a_hash(text: str) -> bool:
    """Say whether the text holds a format that declares itself a password hash.

    It may have something around it, such as Python's b'…', a lock mark or a salt.
    A bare digest does not count, since a password manager can make a password that looks the same.
    """
    return bool(re.search("|".join(_FORMATS), visible(text[:_LONGEST]), re.IGNORECASE))
