"""Signing tokens, and reading them."""

from onetime.core.tokens import Audience, Tokens
from onetime.wiring.stack import clock, once, secret, settings


@once
def tokens() -> Tokens:
    return Tokens(secret(settings().signing_secret), clock())


def warm_up_signing() -> None:
    """Fetch the key and use it once, since the library sets itself up on first use."""
    tokens().signing_key().sign({})


def warm_up_verifying() -> None:
    tokens().read(tokens().signing_key().sign({"aud": Audience.PROOF}), Audience.PROOF)
