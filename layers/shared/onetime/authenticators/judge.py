"""Judges a code against an account's or a subject's authenticator, and reads imported secrets.

The caller stores the result under the version that it read, and only then tells the verdict. So a
miss is counted, and a time step is used up, by the write that decides.
"""

import base64
import hmac
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self, cast
from urllib.parse import parse_qsl, urlencode

import pyotp
from pydantic import AfterValidator, Field

from onetime.authenticators.state import BACKUP_CODES, App, Authenticator, Offered, Shown, Success
from onetime.core.clock import DAY, MINUTE, Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey, seal, unseal
from onetime.core.models import Model, is_none
from onetime.core.policy import AuthenticatorPolicy
from onetime.core.typed_text import without_look_alikes, without_separators

CODE_REFUSALS = (Refusal.WRONG_CODE, Refusal.ALREADY_USED)
RETRY_WITHIN = 5 * MINUTE

_SECRET_BYTES = 20  # As RFC 4226 recommends.
_BACKUP_BYTES = 10
_IMPORTED_BYTES, _IMPORTED_SECONDS = range(10, 129), range(10, 121)
_USUAL = {"algorithm": "SHA1", "digits": "6", "period": "30"}
# Crockford's alphabet, in which no character is easily taken for another.
_FIT_TO_PRINT = str.maketrans(
    "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
)
_STEPS_REMEMBERED = 6  # Three time steps are valid at once, and functions' clocks can differ.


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
        ValueError: The text is neither. The error never quotes it.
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
            # pyotp warns of a short key. HMAC pads keys with zeros, so padding changes no code.
            secret = base64.b32encode(key.ljust(_SECRET_BYTES, b"\0")).decode()
            return f"otpauth://totp/-?{urlencode({'secret': secret, **settings})}"
    raise ValueError("it is neither 16 or more Base32 characters nor an otpauth://totp link")


def imported_app(link: str, root: RootKey, now: int) -> App:
    """Make an imported app. Its backup codes were never shown, so all are marked as used."""
    return App(
        nonce=secrets.token_urlsafe(24),
        imported=seal(root, "imported-app", link),
        confirmed_at=now,
        used_backups=list(range(BACKUP_CODES)),
    )


def codes_around(now: int, app: App | Shown, root: RootKey) -> dict[int, str]:
    """Return the valid codes by time step, allowing for a phone's clock being one step off."""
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


class Retry(NamedTuple):
    """What a request has to share with an earlier one, besides the code, to be its retry."""

    idempotency_key: str | None
    use: str
    """What the code is for, so that a login's code cannot be replayed to remove the app."""


class Verdict(NamedTuple):
    authenticator: Authenticator
    """The state that the caller has to store."""
    refusal: RefusedError | None = None
    backup_codes: list[str] | None = None
    """Set if the code has confirmed a new app."""


class CodeAccepted(Model):
    backup_codes: list[str] | None = Field(
        None, exclude_if=is_none, description="With a new app's first code. Shown only now."
    )
    backup_codes_left: int

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        """Make the answer to a right code, or raise the verdict's refusal."""
        if verdict.refusal:
            raise verdict.refusal
        app = verdict.authenticator.app
        left = app.backup_codes_left if app else 0
        return cls(backup_codes=verdict.backup_codes, backup_codes_left=left)


@dataclass(frozen=True)
class AuthenticatorJudge:
    policy: AuthenticatorPolicy
    root: RootKey
    clock: Clock

    def judge(
        self,
        kept: Authenticator,
        code: str,
        retry: Retry,
        *,
        app: App | None,
        new: Offered | None,
    ) -> Verdict:
        """Try the code on the confirmed app, on a newly offered one, or on both."""
        if repeated := self.repeated(kept, code, retry):
            return repeated
        now, request = self.clock.now(), self._request(code, retry)
        verdict = self._verdict(kept, code, app, new, now)
        if verdict.refusal:
            return verdict
        confirmed = verdict.backup_codes is not None
        latest = Success(request=request, at=now, confirmed=confirmed) if request else None
        return verdict._replace(
            authenticator=verdict.authenticator.but(latest=latest, misses_in_a_row=0)
        )

    def repeated(self, kept: Authenticator, code: str, retry: Retry) -> Verdict | None:
        """Give the retry of a success the same verdict, although its code is used up."""
        latest = kept.latest
        if latest is None or latest.request != self._request(code, retry):
            return None
        is_prompt = self.clock.now() < latest.at + RETRY_WITHIN
        return self._success(kept, confirmed=latest.confirmed) if is_prompt else None

    def _request(self, code: str, retry: Retry) -> str | None:
        key = retry.idempotency_key
        return self.root.digest("authenticator-use", key, retry.use, code) if key else None

    def _verdict(
        self, kept: Authenticator, code: str, app: App | None, new: Offered | None, now: int
    ) -> Verdict:
        # A backup code is too long to guess, so it works even during a wait after wrong codes.
        if app and (numbers := _matching(code, backup_codes(app.nonce, self.root))):
            if numbers[0] in app.used_backups:
                return Verdict(kept, _used("This backup code has been used. Enter another."))
            used = app.but(used_backups=[*app.used_backups, numbers[0]])
            return Verdict(kept.but(app=used))
        if now < kept.wait_until:
            return Verdict(kept, _waiting(kept, now))
        if app and (steps := self._steps(code, app, now)):
            if set(steps) & set(app.used_steps):
                return Verdict(kept, _used("This code has been used. Wait for the app's next one."))
            latest_steps = sorted([*app.used_steps, *steps])[-_STEPS_REMEMBERED:]
            return Verdict(kept.but(app=app.but(used_steps=latest_steps)))
        for shown in new.confirmable(now) if new else []:
            if steps := self._steps(code, shown, now):
                confirmed = App(nonce=shown.nonce, confirmed_at=now, used_steps=steps)
                return self._success(Authenticator(app=confirmed), confirmed=True)
        return self._miss(kept, now)

    def _steps(self, code: str, app: App | Shown, now: int) -> list[int]:
        return _matching(code, codes_around(now, app, self.root))

    def _success(self, kept: Authenticator, *, confirmed: bool) -> Verdict:
        if not (confirmed and kept.app):
            return Verdict(kept)
        return Verdict(kept, backup_codes=self.backup_codes_to_show(kept.app.nonce))

    def backup_codes_to_show(self, nonce: str) -> list[str]:
        return list(map(in_groups, backup_codes(nonce, self.root).values()))

    def _miss(self, kept: Authenticator, now: int) -> Verdict:
        """Count a miss. A success clears none, or the owner's logins would buy a guesser more."""
        misses = [at for at in (*kept.misses, now) if at > now - DAY]
        limits = [(self.policy.misses, self.policy.window), (self.policy.misses_per_day, DAY)]
        left = min(most - sum(at > now - window for at in misses) for most, window in limits)
        free_at = [misses[-most] + window for most, window in limits if len(misses) >= most]
        missed = kept.but(
            misses=misses,
            misses_in_a_row=kept.misses_in_a_row + 1,
            wait_until=max(free_at) if left <= 0 else kept.wait_until,
        )
        if left <= 0:
            cause = "This is not the code."
            last = _with_a_wait(Refusal.WRONG_CODE, cause, missed, now, attempts_left=0)
            return Verdict(missed, last)
        detail = "This is not the code. Check what you typed, and try again."
        return Verdict(missed, RefusedError(Refusal.WRONG_CODE, detail, attempts_left=left))


def _matching(typed: str, codes: Mapping[int, str]) -> list[int]:
    return [n for n, code in codes.items() if hmac.compare_digest(typed.encode(), code.encode())]


def _used(detail: str) -> RefusedError:
    return RefusedError(Refusal.ALREADY_USED, detail)


def _waiting(kept: Authenticator, now: int) -> RefusedError:
    cause = "There have been too many wrong codes."
    return _with_a_wait(Refusal.RATE_LIMITED, cause, kept, now, reason="authenticator")


def _with_a_wait(
    code: Refusal, cause: str, kept: Authenticator, now: int, *, reason: str = "", **fields: object
) -> RefusedError:
    wait, has_backup = kept.wait_until - now, kept.app and kept.app.backup_codes_left
    detail = f"{cause} Try again in {wait} seconds{', or use a backup code' if has_backup else ''}."
    refusal = RefusedError(code, detail, reason=reason, retry_after=wait, **fields)
    return refusal.showing("backup_code_works") if has_backup else refusal
