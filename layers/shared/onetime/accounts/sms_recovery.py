"""The worker's side of SMS recovery: text a temporary password, and only then store it.

Whatever fails, less is done, and nothing that let the owner in is taken away.
"""

from dataclasses import dataclass
from functools import partial

from onetime.abuse.captcha import Standing
from onetime.accounts.account import Account, TemporaryPassword
from onetime.accounts.login import temporary_password_digest
from onetime.accounts.store import AccountStore
from onetime.codes.lengthening import lengthened
from onetime.codes.state import Send
from onetime.codes.store import LEASE_SECONDS, CodeStore, NotAllowedError, Slot
from onetime.core import telemetry
from onetime.core.clock import Clock
from onetime.core.documents import until_settled
from onetime.core.errors import UnavailableError
from onetime.core.keys import RootKey
from onetime.core.policy import CodePolicy, RecoveryPolicy
from onetime.core.table import new_marker
from onetime.delivery.composer import Composer
from onetime.delivery.courier import Courier
from onetime.delivery.jobs import (
    Job,
    JobDroppedError,
    JobStore,
    RetryLaterError,
    UndeliverableError,
)
from onetime.delivery.messages import Outcome, Receipt, Recipient


@dataclass(frozen=True)
class SmsRecovery:
    accounts: AccountStore
    codes: CodeStore
    jobs: JobStore
    composer: Composer
    courier: Courier
    policy: RecoveryPolicy
    code_policy: CodePolicy
    root: RootKey
    clock: Clock

    def run(self, job: Job) -> None:
        telemetry.bind(kind="temporary_password", channel="sms", to=job.data["phone"])
        if job.handed_over is not None:
            until_settled(partial(self._resume, job, job.handed_over))
            return

        self._due(job)
        slot = self._take_slot(job)
        try:
            account, to = self._due(job)  # Again under the lease: a twin job may just have sent.
            sent = {
                "length": self._length(account, slot),
                "epoch": account.epoch,
                "at": slot.send.at,
            }
            receipt = self._text(job, to, sent)
        except (JobDroppedError, UnavailableError):  # Neither comes once the SMS has left.
            self.codes.refund(slot)
            raise
        if receipt.outcome is Outcome.REFUSED:
            # First, so that no retry can take this for an SMS that may have gone.
            self.jobs.finish(job)
            self.codes.refund(slot)
            raise UndeliverableError(str(receipt.reason), channel="sms", account_id=account.id)
        until_settled(partial(self._store, job, sent, accepted=receipt.outcome is Outcome.ACCEPTED))
        self.codes.release(slot)

    def _resume(self, job: Job, sent: dict[str, int]) -> None:
        """An earlier attempt broke off, and nothing says whether its SMS went."""
        account, _ = self._match(job)
        earlier = account.temporary
        if (
            earlier
            and earlier.is_alive(self.policy.failures, self.clock.now())
            and not account.password_hash
        ):
            raise JobDroppedError("kept_the_only_password")
        self._store(job, sent, accepted=False)

    def _length(self, account: Account, slot: Slot) -> int:
        policy, now = self.code_policy.lengthening, slot.send.at
        misses = account.recent_misses(policy, now) + slot.state.recent_misses(policy, now)
        return lengthened(self.policy.digits, misses, policy)

    def _text(self, job: Job, to: Recipient, sent: dict[str, int]) -> Receipt:
        locale, digits = self.composer.texts.choose(job.locales), self._digits(job, sent["length"])
        message = self.composer.temporary_password(to, locale, digits, life=self.policy.life)
        mark = partial(self.jobs.mark_handed_over, job, sent)
        return self.courier.send(job, message, kind="temporary_password", before_leaving=mark)

    def _match(self, job: Job) -> tuple[Account, Recipient]:
        account = self.accounts.find(job.data["login"])
        if account is None or not account.active:
            raise JobDroppedError("no_active_account")
        telemetry.bind(account=account.id)
        if account.mobile is None or account.mobile.id(self.root) != job.data["phone"]:
            raise JobDroppedError("wrong_phone" if account.mobile else "no_phone")
        return account, account.mobile

    def _due(self, job: Job) -> tuple[Account, Recipient]:
        account, to = self._match(job)
        if account.temporary and job.created_at < account.temporary.issued_at + self.policy.pause:
            raise JobDroppedError("recovery_pause")
        return account, to

    def _take_slot(self, job: Job) -> Slot:
        """Share the number's window with its codes, so recovery is no second way to flood it."""
        policy, now = self.code_policy.sms, self.clock.now()
        solved = job.standing is Standing.SOLVED
        limit = policy.sends_with_captcha if solved else policy.sends
        try:
            send = Send(marker=new_marker(), at=now)
            return self.codes.take_slot(job.data["phone"], send, policy, limit)
        except NotAllowedError as error:
            if error.state.wait_to_send(policy, now, with_captcha=solved) <= LEASE_SECONDS:
                raise RetryLaterError("send_pause") from None
            raise JobDroppedError("send_window") from None

    def _store(self, job: Job, sent: dict[str, int], *, accepted: bool) -> None:
        account, _ = self._match(job)
        earlier = account.temporary
        if account.epoch != sent["epoch"] or (earlier and earlier.issued_at >= sent["at"]):
            return  # It is stored already, or has been overtaken.
        temporary = TemporaryPassword(
            answer=temporary_password_digest(
                self.root, account.id, self._digits(job, sent["length"])
            ),
            issued_at=sent["at"],
            expires_at=sent["at"] + self.policy.life,
        )
        tally = account.recent_misses(self.code_policy.lengthening, sent["at"])
        issued = account.but(temporary=temporary, tally=tally)
        if accepted and self.policy.revoke_password == "on_issue":  # noqa: S105
            issued = issued.but(password_hash=None)
        self.accounts.save(account, issued)

    def _digits(self, job: Job, length: int) -> str:
        """Derive the password, so that a retry can store the one that was sent."""
        number = int.from_bytes(self.root.mac("temporary-seed", job.seed))
        return f"{number % 10**length:0{length}}"
