"""Logging in with a temporary password, which spends it."""

from onetime.accounts.account import Account
from onetime.accounts.second_factor import SecondFactor
from onetime.accounts.sessions import Session, Sessions
from onetime.accounts.store import AccountStore
from onetime.accounts.temporary_password import TemporaryPassword, temporary_password_digest
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.idempotency import Idempotency
from onetime.core.keys import RootKey
from onetime.core.policy import RecoveryPolicy
from onetime.core.telemetry import Metric
from onetime.delivery.counts import Count
from onetime.storage.documents import until_settled


@component
class TemporaryLogin:
    accounts: AccountStore
    sessions: Sessions
    second_factor: SecondFactor
    policy: RecoveryPolicy
    root: RootKey
    clock: Clock

    def judge(self, account_id: str, typed: str, caller: Caller) -> Account | None:
        """Return the account if this is its temporary password. A miss is counted against that."""
        guess = temporary_password_digest(self.root, account_id, typed)
        account = self.accounts.try_temporary_password(
            account_id, guess, failures=self.policy.failures
        )
        return account if account and self._opens(account, caller) else None

    def spend(self, judged: Account, code: str | None, caller: Caller) -> Session | None:
        """Use up the password that `judge` found. Returns None if another request got in first."""

        def attempt() -> Session | None:
            account = self.accounts.get(judged.id)
            kept = account and self._opens(account, caller)
            if not (
                account and kept and judged.temporary and kept.answer == judged.temporary.answer
            ):
                return None
            used_at = kept.used_at or self._mark_used(account, kept, code, caller)
            return self.sessions.for_password_change(account, caller, issued_at=used_at)

        return until_settled(attempt)

    def _opens(self, account: Account, caller: Caller) -> TemporaryPassword | None:
        """Return the password if it is unused, or if the caller repeats the login that used it."""
        kept, retry = account.temporary, Idempotency.of(caller, self.root)
        if kept is None or not account.active:
            return None
        if kept.used_at is None:
            return kept
        token_is_live = self.clock.now() < kept.used_at + self.policy.change_within
        return kept if retry.has_key(kept.used_key) and token_is_live else None

    def _mark_used(
        self, account: Account, kept: TemporaryPassword, code: str | None, caller: Caller
    ) -> int:
        now, key = self.clock.now(), Idempotency.of(caller, self.root).key
        used = kept.model_copy(update={"used_at": now, "used_key": key})
        changed = self.second_factor.passed(account, code, caller, "temporary").but(temporary=used)
        if self.policy.revoke_password != "on_change":  # noqa: S105
            changed = changed.but(password_hash=None)
        count = Count(
            what="confirmed",
            at=kept.issued_at,
            channel=Channel.SMS,
            country=account.phone_country,
            provider=kept.provider,
        )
        self.accounts.save(account, changed, count.recording(now))
        telemetry.bind(kind="temporary_password", channel=Channel.SMS, account=account.id)
        telemetry.record("challenge_confirmed", {Metric.CONFIRMED: 1})
        return now
