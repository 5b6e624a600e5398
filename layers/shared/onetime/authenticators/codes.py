"""The codes that an app's nonce stands for: RFC 6238's, and ten for when the phone is lost."""

import base64
from typing import Annotated

import pyotp
from pydantic import AfterValidator, Field

from onetime.authenticators.state import BACKUP_CODES
from onetime.core.keys import RootKey
from onetime.core.typed_text import without_look_alikes, without_separators

STEP_SECONDS = 30
_SECRET_BYTES = 20  # As RFC 4226 recommends.
_BACKUP_BYTES = 10
# Crockford's alphabet, in which no character is easily taken for another.
_FIT_TO_PRINT = str.maketrans(
    "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
)


def _as_meant(typed: str) -> str:
    return without_look_alikes(without_separators(typed).upper())


AuthenticatorCode = Annotated[
    str,
    Field(max_length=64, description="The app's six digits, or a backup code, as typed."),
    AfterValidator(_as_meant),
]


def secret_of(nonce: str, root: RootKey) -> str:
    return base64.b32encode(root.mac("authenticator-secret", nonce)[:_SECRET_BYTES]).decode()


def codes_around(now: int, secret: str) -> dict[int, str]:
    """Return the codes that are good now, by step. A phone's clock can be a step off."""
    totp, step = pyotp.TOTP(secret), now // STEP_SECONDS
    return {near: totp.generate_otp(near) for near in (step, step - 1, step + 1)}


def backup_codes(nonce: str, root: RootKey) -> dict[int, str]:
    drawn = (root.mac("backup-code", nonce, str(number)) for number in range(BACKUP_CODES))
    spelt = (base64.b32encode(bits[:_BACKUP_BYTES]).decode() for bits in drawn)
    return dict(enumerate(code.translate(_FIT_TO_PRINT) for code in spelt))


def in_groups(backup_code: str) -> str:
    return "-".join(backup_code[start : start + 4] for start in range(0, len(backup_code), 4))
