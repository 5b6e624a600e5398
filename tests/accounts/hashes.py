"""Strings in the shapes of other systems' password hashes."""

import base64
import hashlib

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
