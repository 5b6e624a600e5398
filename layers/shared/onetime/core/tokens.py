"""ES256 JSON Web Tokens, and the key set that verifies them."""

import hashlib
import json
from collections.abc import Mapping
from enum import StrEnum
from functools import cache
from typing import Any

from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.hashes import SHA256

from onetime.core.clock import MINUTE, Clock
from onetime.core.keys import Secret, base64url, derive
from onetime.core.settings import Settings

JWKS_CACHE_SECONDS = 5 * MINUTE
CLOCK_SKEW = 30
"""Seconds by which `iat` is backdated, since JWT libraries refuse a token issued in the future."""
_P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


class Audience(StrEnum):
    PROOF = "onetime:proof"
    SESSION = "onetime:session"
    PASSWORD_CHANGE = "onetime:password-change"  # noqa: S105


class TokenInvalidError(Exception):
    """The token is not ours, is for another audience or has expired. The text says which."""


class SigningKey:
    """A P-256 key made from a generated secret, since CloudFormation cannot generate a key."""

    def __init__(self, secret: str) -> None:
        scalar = int.from_bytes(derive(secret, "signing")) % (_P256_ORDER - 1) + 1
        self._private = ec.derive_private_key(scalar, ec.SECP256R1())
        self.public = self._private.public_key()
        point = self.public.public_numbers()
        members = {
            "crv": "P-256",
            "kty": "EC",
            "x": base64url(point.x.to_bytes(32)),
            "y": base64url(point.y.to_bytes(32)),
        }
        self.id = base64url(hashlib.sha256(_compact(members)).digest())  # RFC 7638
        self.jwk = {**members, "kid": self.id, "alg": "ES256", "use": "sig"}
        self._header = base64url(_compact({"alg": "ES256", "kid": self.id, "typ": "JWT"}))
        self._algorithm = ec.ECDSA(SHA256(), deterministic_signing=True)

    def sign(self, claims: Mapping[str, object]) -> str:
        """Sign the same claims to the same token, so that a replayed success is identical.

        PyJWT's signatures are randomised, and importing it would slow the check's cold start.
        """
        content = f"{self._header}.{base64url(_compact(claims))}"
        r, s = utils.decode_dss_signature(self._private.sign(content.encode(), self._algorithm))
        return f"{content}.{base64url(r.to_bytes(32) + s.to_bytes(32))}"


class Tokens:
    def __init__(self, stack: Settings, clock: Clock) -> None:
        self._secret = Secret(stack.signing_secret, clock)
        self._clock = clock

    def signing_key(self) -> SigningKey:
        """Fetch the key, which can fail. Call this before using up the code that earns a token."""
        return _signing_key(self._secret.current())

    def published_keys(self, *, look_again: bool = False) -> list[SigningKey]:
        return list(map(_signing_key, self._secret.accepted(look_again=look_again)))

    def verify(self, token: str, *audiences: Audience) -> dict[str, Any]:
        """Return the claims of a live token for one of the audiences.

        Raises:
            TokenInvalidError: The token is forged, expired or for another audience.
        """
        claims = self.read(token, *audiences)
        if claims["exp"] <= self._clock.now():
            raise TokenInvalidError("expired")
        return claims

    def read(self, token: str, *audiences: Audience) -> dict[str, Any]:
        """Like `verify`, but accept an expired token, which proves only whom it was issued to."""
        import jwt

        try:
            return jwt.decode(
                token,
                self._key_named(jwt.get_unverified_header(token).get("kid")).public,
                algorithms=["ES256"],
                audience=audiences,
                options={"verify_exp": False, "verify_iat": False},  # `verify` uses our clock.
            )
        except jwt.InvalidTokenError as error:
            raise TokenInvalidError(type(error).__name__) from None

    def _key_named(self, key_id: object) -> SigningKey:
        for look_again in (False, True):
            for key in self.published_keys(look_again=look_again):
                if key.id == key_id:
                    return key
        raise TokenInvalidError("unknown_key")


_signing_key = cache(SigningKey)


def warm_up_signing(tokens: Tokens) -> None:
    """Fetch the key and use it once, since the library sets itself up on first use."""
    tokens.signing_key().sign({})


def warm_up_verifying(tokens: Tokens) -> None:
    tokens.read(tokens.signing_key().sign({"aud": Audience.PROOF}), Audience.PROOF)


def _compact(document: Mapping[str, object]) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()
