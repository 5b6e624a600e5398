"""Authenticators for a team's own users. A subject never names an account, even by its id."""

from typing import Annotated

from pydantic import AfterValidator, Field

from onetime.authenticators.codes import AuthenticatorCode
from onetime.authenticators.enrolment import Enroller, Enrolment
from onetime.authenticators.judge import AuthenticatorJudge, CodeAccepted, Retry, Verdict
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
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import Request, Subject, not_blank
from onetime.storage.documents import until_settled
from onetime.storage.table import Table
from onetime.storage.writes import Write


class AddAuthenticator(Request):
    subject: Subject
    label: Annotated[str, Field(min_length=1, max_length=100), AfterValidator(not_blank)] = Field(
        description="What the app calls it, such as the user's login. It is not stored."
    )


class CheckAuthenticator(Request):
    subject: Subject
    code: AuthenticatorCode = Field(min_length=1)


@component
class SubjectAuthenticators:
    judge: AuthenticatorJudge
    enroller: Enroller
    table: Table
    root: RootKey
    clock: Clock

    def add(self, request: AddAuthenticator, caller: Caller) -> Enrolment:
        def attempt() -> Enrolment:
            stored = self._read(request.subject)
            new, enrolment = self.enroller.offer(stored.authenticator, request.label, caller)
            self._save(request.subject, stored, new)
            return enrolment

        enrolment = until_settled(attempt)
        telemetry.record("authenticator_offered")
        return enrolment

    def check(self, request: CheckAuthenticator, caller: Caller) -> CodeAccepted:
        retry = Retry(caller.idempotency_key, "check")

        def attempt() -> Verdict:
            stored = self._read(request.subject)
            kept, new = stored.authenticator, stored.authenticator.on_offer(self.clock.now())
            if not (kept.app or new):
                detail = (
                    "This subject has no authenticator, or did not confirm it in a day. Add one."
                )
                raise RefusedError(Refusal.NOT_FOUND, detail)
            verdict = self.judge.judge(kept, request.code, retry, app=kept.app, new=new)
            self._save(request.subject, stored, verdict.authenticator)
            return verdict

        accepted = CodeAccepted.of(until_settled(attempt))
        telemetry.record("authenticator_passed")
        return accepted

    def remove(self, subject: str) -> None:
        until_settled(lambda: self._save(subject, self._read(subject), Authenticator()))
        telemetry.record("authenticator_removed")

    def _read(self, subject: str) -> SubjectRecord:
        key = subject_key(subject, self.root)
        telemetry.bind(kind="authenticator", subject=subject_id(subject, self.root))
        return SubjectRecord.model_validate(self.table.get(key))

    def _save(self, subject: str, stored: SubjectRecord, new: Authenticator) -> None:
        if new == stored.authenticator:
            return
        key, changed = (
            subject_key(subject, self.root),
            stored.model_copy(update={"authenticator": new}),
        )
        if new.app:
            write: Write = changed.saving(key)
        elif new.offered:
            write = changed.saving(key, keep_until=new.offered.until + DAY)
        else:
            write = stored.deleting(key)
        events = events_between(stored.authenticator, new, self.clock.now(), subject=subject)
        self.table.transact(write, *(event.recording() for event in events))
