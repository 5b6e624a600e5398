"""Password hashing."""

import unicodedata
from collections.abc import Collection

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from onetime.accounts.password_rules import require_strong
from onetime.core.components import component
from onetime.core.keys import RootKey

# One of OWASP's settings for Argon2id. A function has one core, so lanes would gain nothing.
_MEMORY_KIB, _PASSES = 19 * 1024, 2
_hasher = PasswordHasher(memory_cost=_MEMORY_KIB, time_cost=_PASSES, parallelism=1)
_NOBODYS_HASH = f"$argon2id$v=19$m={_MEMORY_KIB},t={_PASSES},p=1${'A' * 22}${'A' * 43}"


@component
class Passwords:
    root: RootKey
    min_length: int
    app_name: str

    def hash(self, password: str, logins: Collection[str]) -> str:
        """Hash a new password for an account with these logins, or refuse it as WEAK_PASSWORD."""
        # Keyboards differ in whether é, or a Hangul syllable, is one character or several.
        password = unicodedata.normalize("NFC", password)
        require_strong(password, logins, self.app_name, self.min_length)
        return _hasher.hash(self._keyed(password))

    def matches(self, password: str, password_hash: str | None) -> bool:
        """Compare, taking as long when there is nothing to compare with.

        Stored format 1 hashed a password as it was typed, so the other forms are tried as well.
        """
        forms = (
            unicodedata.normalize("NFC", password),
            password,
            unicodedata.normalize("NFD", password),
        )
        return any(self._is_hash_of(form, password_hash) for form in dict.fromkeys(forms))

    def _is_hash_of(self, password: str, password_hash: str | None) -> bool:
        try:
            return _hasher.verify(password_hash or _NOBODYS_HASH, self._keyed(password))
        except VerifyMismatchError:
            return False

    def _keyed(self, password: str) -> str:
        # So that a copy of the table is not enough to start guessing.
        return self.root.digest("password", password, size=32)
