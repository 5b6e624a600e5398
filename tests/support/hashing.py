"""Argon2id at its lowest cost, for the tests that are not about what a hash costs."""

from argon2 import PasswordHasher

from onetime.accounts.credentials import passwords

_CHEAPEST = PasswordHasher(memory_cost=8, time_cost=1, parallelism=1)
_NOBODYS_HASH = f"$argon2id$v=19$m=8,t=1,p=1${'A' * 22}${'A' * 43}"


def hash_cheaply(monkeypatch):
    """A hash names its own cost, so one that was saved or imported is still compared in full."""
    monkeypatch.setattr(passwords, "_hasher", _CHEAPEST)
    monkeypatch.setattr(passwords, "_NOBODYS_HASH", _NOBODYS_HASH)
