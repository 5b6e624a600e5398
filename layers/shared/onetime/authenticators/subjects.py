"""Authenticators for a team's own users (subjects), kept apart from accounts with the same id."""

from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from onetime.authenticators.enrolment import Enroller, Enrolment
from onetime.authenticators.judge import (
    RETRY_WITHIN,
    AuthenticatorCode,
    AuthenticatorJudge,
    CodeAccepted,
    Retry,
    Verdict,
)
from onetime.authenticators.state import (
    Authenticator,
    SubjectRecord,
    events_between,
    subject_id,
    subject_key,
)
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import DAY, Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import BrandedRequest, Model, Request, Subject, not_blank
from onetime.storage.replays import Idempotency, Replay, Replays
from onetime.storage.table import Table
from onetime.storage.writes import Put, Write


class AddAuthenticator(BrandedRequest):
    subject: Subject
    label: Annotated[str, Field(min_length=1, max_length=100), AfterValidator(not_blank)] = Field(
        description="What the app calls it, such as the user's login. It is not stored."
    )


class CheckAuthenticator(Request):
    subject: Subject
    code: AuthenticatorCode = Field(min_length=1)


class _Passed(Model):
    """The stored result of a right code, from which a retry is answered."""

    backup_codes_left: int
    confirmed: str | None
    """The nonce of the new app, if the code was its first."""

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        app, left = verdict.authenticator.app, CodeAccepted.of(verdict).backup_codes_left
        return cls(
            backup_codes_left=left, confirmed=app.nonce if app and verdict.backup_codes else None
        )


@dataclass(frozen=True)
class SubjectAuthenticators:
    judge: AuthenticatorJudge
    enroller: Enroller
    replays: Replays
    table: Table
    root: RootKey
    clock: Clock

    def add(self, request: AddAuthenticator, caller: Caller) -> Enrolment:
        def offer(replay: Replay) -> str:
            stored = self._read(request.subject)
            offered = self.enroller.next_offer(stored.authenticator, Idempotency(None))
            new = stored.authenticator.but(offered=offered)
            self._save(request.subject, stored, new, replay.recording(offered.nonce))
            return offered.nonce

        nonce = self.replays.run(
            caller, "add_authenticator", request.subject, request, first=offer, again=str
        )
        telemetry.record("authenticator_offered")
        return self.enroller.enrolment(nonce, request.label, caller.brand, caller.locales)

    def check(self, request: CheckAuthenticator, caller: Caller) -> CodeAccepted:
        def judge(replay: Replay) -> _Passed:
            stored = self._read(request.subject)
            kept, new = stored.authenticator, stored.authenticator.on_offer(self.clock.now())
            if not (kept.app or new):
                detail = (
                    "This subject has no authenticator, or did not confirm it in a day. Add one."
                )
                raise RefusedError(Refusal.NOT_FOUND, detail)
            verdict = self.judge.judge(kept, request.code, Retry(None, ""), app=kept.app, new=new)
            if verdict.refusal:
                self._save(request.subject, stored, verdict.authenticator, [])
                raise verdict.refusal
            passed = _Passed.of(verdict)
            receipt = replay.recording(passed.model_dump_json(), life=RETRY_WITHIN)
            self._save(request.subject, stored, verdict.authenticator, receipt)
            return passed

        # With the code in the target, another code under the same key is a guess, not a conflict.
        target, again = f"{request.code} {request.subject}", _Passed.model_validate_json
        passed = self.replays.run(
            caller, "check_authenticator", target, request, first=judge, again=again
        )
        telemetry.record("authenticator_passed")
        shown = self.judge.backup_codes_to_show(passed.confirmed) if passed.confirmed else None
        return CodeAccepted(backup_codes=shown, backup_codes_left=passed.backup_codes_left)

    def remove(self, subject: str, caller: Caller) -> None:
        """Remove the app. A retry under the same Idempotency-Key leaves a later app alone."""

        def remove(replay: Replay) -> None:
            self._save(subject, self._read(subject), Authenticator(), replay.recording("removed"))

        operation = "remove_subjects_app"
        self.replays.run(caller, operation, subject, Request(), first=remove, again=lambda _: None)
        telemetry.record("authenticator_removed")

    def _read(self, subject: str) -> SubjectRecord:
        key = subject_key(subject, self.root)
        telemetry.bind(kind="authenticator", subject=subject_id(subject, self.root))
        return SubjectRecord.model_validate(self.table.get(key))

    def _save(
        self, subject: str, stored: SubjectRecord, new: Authenticator, receipt: list[Put]
    ) -> None:
        if new == stored.authenticator:
            self.table.write_all(receipt)
            return
        key, changed = (
            subject_key(subject, self.root),
            stored.but(authenticator=new),
        )
        if new.app:
            write: Write = changed.saving(key)
        elif new.offered:
            write = changed.saving(key, keep_until=new.offered.until + DAY)
        else:
            write = stored.deleting(key)
        events = events_between(stored.authenticator, new, self.clock.now(), subject=subject)
        self.table.transact(write, *(event.recording() for event in events), *receipt)
