"""Calls a Onetime stack from a backend, and verifies its proofs, sessions and webhooks."""

from onetime_client.client import AsyncOnetime, Onetime
from onetime_client.errors import OnetimeError, RefusedError, UnavailableError, UnverifiedError

__all__ = [
    "AsyncOnetime",
    "Onetime",
    "OnetimeError",
    "RefusedError",
    "UnavailableError",
    "UnverifiedError",
]
