"""Logging in with a temporary password, which spends it."""

from onetime.accounts.account import Account
from onetime.accounts.login_ending import LoginEnding, Opened
from onetime.accounts.password_check import refuse_credentials
from onetime.accounts.sessions import Opener, Session, Sessions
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


@component
class TemporaryLogin:
    accounts: AccountStore
    sessions: Sessions
    ending: LoginEnding
    policy: RecoveryPolicy
    root: RootKey
    clock: Clock

    def judge(self, account_id: str, typed: str, caller: Caller) -> Account | None:
        """Return the account if this is its temporary password. A miss is counted against that."""
        guess = temporary_password_digest(self.root, account_id, typed)
        account = self.accounts.try_temporary_password(
            account_id, guess, failures=self.policy.failures
        )
        return account if account and self._opens(account, typed, caller) else None

    def spend(self, judged: Account, typed: str, code: str | None, caller: Caller) -> Session:
        """Use up the password that `judge` found, unless another request gets in first."""

        def opening() -> Opened:
            account = self.accounts.get(judged.id)
            kept = account and self._opens(account, typed, caller)
            if not (account and kept):
                refuse_credentials(account)
            is_settled = kept is account.temporary
            opener: Opener = "settled_number" if is_settled else "provisional_number"
            if kept.used_at is not None:
                raise _RetryError(
                    self.sessions.for_password_change(
                        account, caller, opener, issued_at=kept.used_at
                    )
                )
            number = account.settled_mobile if is_settled else account.mobile
            key = Idempotency.of(caller, self.root).key
            used = kept.model_copy(update={"used_at": account.now, "used_key": key})
            new = account.with_temporary(used, settled=is_settled)
            new = new.having_proved(number) if number else new
            if self.policy.revoke_password != "on_change":  # noqa: S105
                new = new.but(password_hash=None)
            count = Count(
                what="confirmed",
                at=kept.issued_at,
                channel=Channel.SMS,
                country=number.country if number else None,
                provider=kept.provider,
            )
            return Opened(account, new, "temporary", [count.recording(account.now)], opener=opener)

        try:
            session = self.ending.finish(opening, code, caller)
        except _RetryError as retry:
            return retry.answer
        telemetry.bind(kind="temporary_password", channel=Channel.SMS, account=judged.id)
        telemetry.record("challenge_confirmed", {Metric.CONFIRMED: 1})
        return session

    def _opens(self, account: Account, typed: str, caller: Caller) -> TemporaryPassword | None:
        """Return the password if it is unused, or if the caller repeats the login that used it."""
        guess = temporary_password_digest(self.root, account.id, typed)
        both = (account.temporary, account.provisional_temporary)
        kept = next((each for each in both if each and each.answer == guess), None)
        if kept is None or not account.active:
            return None
        if kept.used_at is None:
            return kept
        token_is_live = self.clock.now() < kept.used_at + self.policy.change_within
        is_retry = Idempotency.of(caller, self.root).has_key(kept.used_key)
        return kept if is_retry and token_is_live else None


class _RetryError(Exception):
    """The request repeats the login that used the password up."""

    def __init__(self, answer: Session) -> None:
        self.answer = answer
