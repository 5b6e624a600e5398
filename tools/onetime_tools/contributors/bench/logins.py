"""Whether the time that a failed login takes shows who has an account."""

import base64
import hashlib
import time
from collections.abc import Iterator
from statistics import median

import argon2
import bcrypt

from onetime_tools.contributors.bench.harness import Figure, call, event
from onetime_tools.local.stack import LocalStack

POLICY = """
[accounts]
failed_login_ms = 700
[limits]
failed_logins_per_login = { limit = 1000, with_captcha = 1000 }
"""
_ROUNDS = 11


def failed_logins(stack: LocalStack) -> Iterator[Figure]:
    """Each foreign hash has its library's default cost, and PBKDF2 has Django's."""
    password = "seven quiet lanterns drift"  # noqa: S105
    pbkdf2 = base64.b64encode(hashlib.pbkdf2_hmac("sha256", password.encode(), b"salt", 10**6))
    accounts = {
        "native": {"password": password},
        "bcrypt": {"password_hash": bcrypt.hashpw(password.encode(), bcrypt.gensalt()).decode()},
        "argon2": {"password_hash": argon2.PasswordHasher().hash(password)},
        "pbkdf2": {"password_hash": f"pbkdf2_sha256$1000000$salt${pbkdf2.decode()}"},
    }
    for name, fields in accounts.items():
        call(stack, "create_account", {"username": name, **fields})
    seconds: dict[str, list[float]] = {name: [] for name in [*accounts, "unknown"]}
    for _ in range(_ROUNDS):
        for name, taken in seconds.items():
            guess = event("log_in", {"login": name, "password": "a wrong guess"})
            started = time.perf_counter()
            result, _ = stack.invoke("log_in", guess)
            taken.append(time.perf_counter() - started)
            if result["statusCode"] != 401:
                raise RuntimeError(result["body"])
    medians = {name: 1000 * median(taken) for name, taken in seconds.items()}
    spread = max(medians.values()) / min(medians.values())
    detail = "; ".join(f"{name} {ms:.0f} ms" for name, ms in medians.items())
    yield Figure("Failed logins, slowest against quickest", spread, "×", 1.1, detail)
