"""The codes that an app stands for: RFC 6238's, and ten for when the phone is lost."""

import base64
import secrets
from contextlib import suppress
from typing import Annotated, cast
from urllib.parse import parse_qsl, urlencode

import pyotp
from pydantic import AfterValidator, Field

from onetime.authenticators.state import BACKUP_CODES, App, Shown
from onetime.core.keys import RootKey
from onetime.core.sealing import seal, unseal
from onetime.core.typed_text import without_look_alikes, without_separators

_SECRET_BYTES = 20  # As RFC 4226 recommends.
_BACKUP_BYTES = 10
_IMPORTED_BYTES, _IMPORTED_SECONDS = range(10, 129), range(10, 121)
_USUAL = {"algorithm": "SHA1", "digits": "6", "period": "30"}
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


def read_imported(typed: str) -> str:
    """Turn another system's Base32 secret, or its link, into a link that names nobody.

    Raises:
        ValueError: It is neither. The error never quotes it.
    """
    is_link = typed.strip().startswith("otpauth://totp")
    given = _USUAL | (dict(parse_qsl(typed.rpartition("?")[2])) if is_link else {"secret": typed})
    settings = {name: given[name].strip().upper() for name in _USUAL}
    with suppress(KeyError, ValueError):
        text = without_separators(given["secret"]).upper().rstrip("=")
        key = base64.b32decode(text + "=" * (-len(text) % 8))
        if (
            len(key) in _IMPORTED_BYTES
            and settings["algorithm"] in ("SHA1", "SHA256", "SHA512")
            and settings["digits"] in ("6", "7", "8")
            and int(settings["period"]) in _IMPORTED_SECONDS
            and "encoder" not in given
        ):
            # pyotp warns of a short key. HMAC pads one with zeros, so this changes no code.
            secret = base64.b32encode(key.ljust(_SECRET_BYTES, b"\0")).decode()
            return f"otpauth://totp/-?{urlencode({'secret': secret, **settings})}"
    raise ValueError("it is neither 16 or more Base32 characters nor an otpauth://totp link")


def imported_app(link: str, root: RootKey, now: int) -> App:
    """Nobody has been shown backup codes for it, so it has none."""
    return App(
        nonce=secrets.token_urlsafe(24),
        imported=seal(root, "imported-app", link),
        confirmed_at=now,
        used_backups=list(range(BACKUP_CODES)),
    )


def codes_around(now: int, app: App | Shown, root: RootKey) -> dict[int, str]:
    """Return the codes that are good now, by step. A phone's clock can be a step off."""
    totp = pyotp.TOTP(secret_of(app.nonce, root))
    if isinstance(app, App) and app.imported:
        totp = cast(pyotp.TOTP, pyotp.parse_uri(unseal(root, "imported-app", app.imported)))
    step = now // totp.interval
    return {near: totp.generate_otp(near) for near in (step, step - 1, step + 1)}


def backup_codes(nonce: str, root: RootKey) -> dict[int, str]:
    drawn = (root.mac("backup-code", nonce, str(number)) for number in range(BACKUP_CODES))
    spelt = (base64.b32encode(bits[:_BACKUP_BYTES]).decode() for bits in drawn)
    return dict(enumerate(code.translate(_FIT_TO_PRINT) for code in spelt))


def in_groups(backup_code: str) -> str:
    return "-".join(backup_code[start : start + 4] for start in range(0, len(backup_code), 4))
