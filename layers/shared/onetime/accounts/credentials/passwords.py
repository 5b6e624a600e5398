"""Hashes passwords, and judges guesses at them."""

import math
import time
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from typing import NoReturn

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from onetime.abuse.attempts import Attempts
from onetime.abuse.captcha import CaptchaResult
from onetime.accounts.account import Account
from onetime.accounts.credentials.imported_hashes import BCRYPT_BYTES, ImportedHash, read_hash
from onetime.accounts.credentials.password_rules import require_strong
from onetime.accounts.store import AccountStore
from onetime.core import telemetry
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.core.keys import RootKey, seal, unseal
from onetime.core.policy import MOST_FAILED_LOGIN_MS, AccountPolicy, Limit
from onetime.core.settings import Settings
from onetime.core.telemetry import Metric
from onetime.wording.brands import Brands

# One of OWASP's settings for Argon2id. A function has one core, so lanes would gain nothing.
_MEMORY_KIB, _PASSES = 19 * 1024, 2
_hasher = PasswordHasher(memory_cost=_MEMORY_KIB, time_cost=_PASSES, parallelism=1)
_NOBODYS_HASH = f"$argon2id$v=19$m={_MEMORY_KIB},t={_PASSES},p=1${'A' * 22}${'A' * 43}"
_IMPORTED, _TRUNCATED = "imported$", "start"
"""Prefixes of stored hashes: a sealed foreign hash, and our hash of only the first 72 bytes."""
_MB_FOR_A_WHOLE_CORE = 1769
_HEADROOM = 1.15  # A comparison is not always as quick as it can be.


def keyed_hash(password: str, root: RootKey) -> str:
    return _hasher.hash(_keyed(password, root))


def _keyed(password: str, root: RootKey) -> str:
    # Hashing a keyed digest means that a copy of the table is not enough to start guessing.
    return root.digest("password", password, size=32)


def is_imported(password_hash: str) -> bool:
    return password_hash.startswith(_IMPORTED)


@dataclass(frozen=True)
class Passwords:
    root: RootKey
    policy: AccountPolicy
    brands: Brands
    stack: Settings

    def hash(self, password: str, logins: Collection[str]) -> str:
        """Hash a new password for an account with these logins, or refuse it as WEAK_PASSWORD."""
        # Keyboards differ in whether é, or a Hangul syllable, is one character or several.
        password = unicodedata.normalize("NFC", password)
        require_strong(password, logins, self.brands.names, self.policy.min_password_length)
        return keyed_hash(password, self.root)

    def take_over(self, foreign_hash: str) -> str:
        """Seal a foreign hash for storage. Refuse one whose slowness would reveal the account."""
        foreign, setting = read_hash(foreign_hash), self.policy.failed_login_ms
        memory_mb = self.stack.password_memory_mb  # Lambda's share of a core depends on memory.
        if foreign.memory_kib > memory_mb * 1024 // 2:
            detail = "`password_hash` needs over half of the stack's PasswordMemoryMb. Raise that."
            raise RefusedError(Refusal.INVALID_REQUEST, detail)
        slowdown = max(1, _MB_FOR_A_WHOLE_CORE / memory_mb)
        # Our own hash has to fit in `failed_login_ms` too, or a quicker import would stand out.
        slowest = max(foreign.cpu_seconds(), read_hash(_NOBODYS_HASH).cpu_seconds())
        needed = 1000 * slowest * slowdown * _HEADROOM
        if needed > setting:
            raise RefusedError(Refusal.INVALID_REQUEST, _too_slow(needed, setting))
        # A foreign hash is not keyed, so unsealed it could be cracked from a copy of the table.
        return _IMPORTED + seal(self.root, "imported-hash", foreign_hash)

    def in_place_of(self, imported: str, right_password: str) -> str:
        """Make our own hash of an imported account's password, however weak that is."""
        foreign = self._unsealed(imported)
        if foreign.trims_passwords and right_password != right_password.strip():
            return imported  # The spaces may be a slip, which must not become the password.
        forms = _forms_of(right_password) if foreign.cuts_passwords else []
        for form in (form for form in forms if len(form.encode()) >= BCRYPT_BYTES):
            # bcrypt ignored the rest. If that had a typo, it must not become the password.
            if foreign.is_of(form.encode()):
                return _TRUNCATED + keyed_hash(_start_of(form), self.root)
        return keyed_hash(unicodedata.normalize("NFC", right_password), self.root)

    def matches(self, password: str, password_hash: str | None) -> bool:
        """Compare a password. A miss takes as long with no hash, or with an imported one."""
        forms = _forms_of(password)
        not_before = time.monotonic() + len(forms) * self.policy.failed_login_ms / 1000
        if any(self._is_hash_of(form, password_hash or _NOBODYS_HASH) for form in forms):
            return True
        time.sleep(max(0, not_before - time.monotonic()))
        return False

    def _is_hash_of(self, password: str, password_hash: str) -> bool:
        if is_imported(password_hash):
            return self._unsealed(password_hash).is_of(password.encode())
        if password_hash.startswith(_TRUNCATED):
            password, password_hash = _start_of(password), password_hash.removeprefix(_TRUNCATED)
        try:
            return _hasher.verify(password_hash, _keyed(password, self.root))
        except VerifyMismatchError:
            return False

    def _unsealed(self, imported: str) -> ImportedHash:
        return read_hash(unseal(self.root, "imported-hash", imported.removeprefix(_IMPORTED)))


def _forms_of(password: str) -> list[str]:
    """List the Unicode forms to try: stored format 1 and other systems did not normalise."""
    forms = unicodedata.normalize("NFC", password), password, unicodedata.normalize("NFD", password)
    return list(dict.fromkeys(forms))


def _start_of(password: str) -> str:
    return password.encode()[:BCRYPT_BYTES].hex()  # The cut can fall inside a character.


def _too_slow(needed_ms: float, setting: int) -> str:
    advised = 100 * math.ceil(1.2 * needed_ms / 100)  # So that the next estimate fits too.
    advice = (
        f"It needs {min(advised, MOST_FAILED_LOGIN_MS)}. Set the most that any hash needs."
        if needed_ms <= MOST_FAILED_LOGIN_MS
        else "No setting is long enough. Leave it out, and the owner gets in through recovery."
    )
    return (
        f"`password_hash` takes longer to check than the policy's accounts.failed_login_ms of "
        f"{setting}, which would show who has an account. {advice}"
    )


@dataclass(frozen=True)
class PasswordCheck:
    passwords: Passwords
    attempts: Attempts
    accounts: AccountStore

    def opens(self, account: Account | None, typed: str) -> bool:
        """Check a password, taking as long if the account is missing or may not log in."""
        known_hash = account.password_hash if account and account.active else None
        return self.passwords.matches(typed, known_hash)

    def replace_imported_hash(self, account: Account, right_password: str) -> None:
        if account.password_hash and is_imported(account.password_hash):
            ours = self.passwords.in_place_of(account.password_hash, right_password)
            try:
                self.accounts.swap_hash(account.id, account.password_hash, ours)
            except UnavailableError as error:  # The next login will replace the hash.
                telemetry.record_fault(error)

    def is_right(self, account: Account, typed: str, counter: str, captcha: CaptchaResult) -> bool:
        """Check a password, and count a miss against the rate limit that `counter` names."""
        with self.attempts.begin(captcha) as attempt:
            attempt.count(Limit.FAILED_LOGINS_PER_DEVICE, f"{account.id} {counter}")
            if self.passwords.matches(typed, account.password_hash):
                attempt.give_back()
                return True
            attempt.fail()
            return False


def refuse_credentials(account: Account | None) -> NoReturn:
    telemetry.record("login_failed", {Metric.FAILED_LOGINS: 1}, account=account and account.id)
    detail = "The login or the password is wrong. Try again, or recover the account."
    reason = "wrong_password" if account and account.active else "no_active_account"
    raise RefusedError(Refusal.INVALID_CREDENTIALS, detail, reason=reason)
