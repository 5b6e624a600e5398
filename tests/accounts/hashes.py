"""Other systems' password hashes: strings in their shapes, and makers of real ones."""

import base64
import hashlib
import hmac

import bcrypt
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_DIGEST = hashlib.sha512(b"example").digest()
_HEX, _B64 = _DIGEST.hex(), base64.b64encode(_DIGEST).decode()
_CRYPT = _B64.replace("+", ".").rstrip("=")

HASHES = [
    f"$2b$12${_CRYPT[:53]}",
    f"$2y$10${_CRYPT[:53]}",
    f"$wp$2y$10${_CRYPT[:53]}",
    f"$argon2id$v=19$m=65536,t=3,p=4$c29tZXNhbHQ${_B64[:43]}",
    f"argon2$argon2id$v=19$m=102400,t=2,p=8$c29tZXNhbHQ${_B64[:43]}",
    f"pbkdf2_sha256$870000$seasalt${_B64[:43]}=",
    f"pbkdf2:sha256:600000$seasalt${_HEX[:64]}",
    f"$pbkdf2-sha256$29000$c2FsdA${_CRYPT[:43]}",
    f"bcrypt_sha256$$2b$12${_CRYPT[:53]}",
    f"scrypt:32768:8:1$seasalt${_HEX}",
    f"$scrypt$ln=16,r=8,p=1$c2FsdA${_B64[:43]}",
    f"sha1$salt${_HEX[:40]}",
    f"$P$B{_CRYPT[:30]}",
    f"$S$D{_CRYPT[:51]}",
    f"$1$saltsalt${_CRYPT[:22]}",
    f"$6$rounds=5000$saltsalt${_CRYPT}",
    f"$y$j9T$saltsalt${_CRYPT[:43]}",
    f"{{SSHA}}{_B64[:32]}",
    f"{{bcrypt}}$2a$10${_CRYPT[:53]}",
    f"*{_HEX[:40].upper()}",
    f"AQAAAAIAAYagAAAAE{_B64[:65]}==",
    f'{{"value":"{_B64}","salt":"c2FsdA=="}}',
]
BARE_DIGESTS = [_HEX[:32], _HEX[:40].upper(), _HEX[:64], f"{_HEX[:32]}:salt", _B64]
FIREBASE_SIGNER_KEY = _B64


def by_new_wordpress(password):
    keyed = base64.b64encode(hmac.digest(b"wp-sha384", password.encode(), "sha384"))
    return "$wp" + bcrypt.hashpw(keyed, bcrypt.gensalt(4)).decode().replace("$2b$", "$2y$")


def by_firebase(password, salt=b"\xfb\xff some salt"):
    """Return the salt and the hash, as a project with the default parameters exports them."""
    key = hashlib.scrypt(password.encode(), salt=salt + b"\x07", n=2**14, r=8, p=1, dklen=32)
    digest = Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor().update(_DIGEST)
    return base64.b64encode(salt).decode(), base64.b64encode(digest).decode()
