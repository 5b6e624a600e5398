"""What support sees of an authenticator."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from pydantic import Field

from onetime.authenticators.state import Authenticator, SubjectRecord, subject_id, subject_key
from onetime.core.clock import DAY, Clock, moment
from onetime.core.keys import RootKey
from onetime.core.models import Model
from onetime.storage.table import Table


class AuthenticatorReport(Model):
    confirmed_at: datetime | None = Field(description="Null while no app counts.")
    awaits_confirmation: bool
    backup_codes_left: int
    misses: int = Field(description="In the last day.")
    wait: int = Field(description="Seconds until the app's codes are judged again.")

    @classmethod
    def of(cls, kept: Authenticator, now: int) -> Self | None:
        if not (kept.app or kept.on_offer(now)):
            return None
        return cls(
            confirmed_at=moment(kept.app.confirmed_at) if kept.app else None,
            awaits_confirmation=kept.on_offer(now) is not None,
            backup_codes_left=kept.app.backup_codes_left if kept.app else 0,
            misses=sum(at > now - DAY for at in kept.misses),
            wait=max(0, kept.wait_until - now),
        )


@dataclass(frozen=True)
class AuthenticatorsSupport:
    table: Table
    root: RootKey
    clock: Clock

    def report(self, subject: str) -> tuple[str, AuthenticatorReport | None]:
        """Return the subject's id in the logs, and its report if it has an authenticator."""
        record = SubjectRecord.model_validate(self.table.get(subject_key(subject, self.root)))
        report = AuthenticatorReport.of(record.authenticator, self.clock.now())
        return subject_id(subject, self.root), report
