"""Judges a code against an authenticator, whoever holds it.

The holder stores the result under the version that it read, and only then tells the verdict. So a
miss is counted, and a step is used up, by the write that decides.
"""

import hmac
from collections.abc import Mapping
from typing import NamedTuple, Self

from pydantic import Field

from onetime.authenticators.codes import backup_codes, codes_around, in_groups
from onetime.authenticators.state import App, Authenticator, Offered, Shown, Success
from onetime.core.clock import DAY, MINUTE, Clock
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import Model, is_none
from onetime.core.policy import AuthenticatorPolicy

RETRY_WITHIN = 5 * MINUTE
_STEPS_REMEMBERED = 6  # Three are good at a time, and functions' clocks can differ.


CODE_REFUSALS = (Refusal.WRONG_CODE, Refusal.ALREADY_USED)


class Retry(NamedTuple):
    """What a request has to share with an earlier one, besides the code, to be its retry."""

    idempotency_key: str | None
    use: str
    """So that the code that has opened a login cannot go on to remove the app."""


class Verdict(NamedTuple):
    authenticator: Authenticator
    """As it has to be stored."""
    refusal: RefusedError | None = None
    backup_codes: list[str] | None = None
    """If the code has confirmed a new app."""


class CodeAccepted(Model):
    backup_codes: list[str] | None = Field(
        None, exclude_if=is_none, description="With a new app's first code. Shown only now."
    )
    backup_codes_left: int

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        """Raise the verdict's refusal, if it has one."""
        if verdict.refusal:
            raise verdict.refusal
        app = verdict.authenticator.app
        left = app.backup_codes_left if app else 0
        return cls(backup_codes=verdict.backup_codes, backup_codes_left=left)


@component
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
        """Try the code on the app that counts, on a new one, or on both."""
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
        # A backup code is too long to guess, so no wait applies, and no guesser can shut it out.
        if app and (numbers := _matching(code, backup_codes(app.nonce, self.root))):
            if numbers[0] in app.used_backups:
                return Verdict(kept, _used("This backup code has been used. Enter another."))
            used = app.model_copy(update={"used_backups": [*app.used_backups, numbers[0]]})
            return Verdict(kept.but(app=used))
        if now < kept.wait_until:
            return Verdict(kept, _waiting(kept, now))
        if app and (steps := self._steps(code, app, now)):
            if set(steps) & set(app.used_steps):
                return Verdict(kept, _used("This code has been used. Wait for the app's next one."))
            latest_steps = sorted([*app.used_steps, *steps])[-_STEPS_REMEMBERED:]
            return Verdict(kept.but(app=app.model_copy(update={"used_steps": latest_steps})))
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
        """No success wipes the misses, or each of the owner's logins would give a guesser more."""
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
