"""An owner adds an authenticator app to the account, confirms it, and removes it."""

from dataclasses import dataclass
from typing import Self

from pydantic import Field, model_validator

from onetime.abuse.captcha import CaptchaVerifier
from onetime.accounts.account import Account
from onetime.accounts.credentials.devices import Devices
from onetime.accounts.credentials.proofs import AccountProofs, addresses_in
from onetime.accounts.login.ending import SecondFactor
from onetime.accounts.login.sessions import Sessions, SignedIn
from onetime.accounts.management.owner_check import ByTheOwner, OwnerCheck, require_settled
from onetime.accounts.store import AccountStore
from onetime.authenticators.enrolment import Enroller, Enrolment
from onetime.authenticators.judge import (
    AuthenticatorCode,
    AuthenticatorJudge,
    CodeAccepted,
    Retry,
    Verdict,
)
from onetime.authenticators.state import Authenticator
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import HOUR, Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import PublicRequest
from onetime.storage.replays import Idempotency
from onetime.storage.table import until_settled

_MISSES = {"misses", "wait_until"}
_SHOWN_AGAIN_FOR = HOUR
_APP_DIGITS = 6


class AddMyAuthenticator(ByTheOwner):
    proof: str | None = Field(
        None,
        max_length=4096,
        description="Of a settled address, purpose `add_authenticator`. Needed with `password`.",
    )
    code: AuthenticatorCode | None = Field(
        None, repr=False, description="To replace an app: its code, or a backup code."
    )

    @model_validator(mode="after")
    def _has_a_proof(self) -> Self:
        if self.proof is None and self.password is not None:
            raise ValueError("`proof` is required, of an address that the account has")
        return self


class UseCode(PublicRequest):
    code: AuthenticatorCode = Field(min_length=1, repr=False)


class AppConfirmed(CodeAccepted):
    device_token: str = Field(description="Keep it in place of the earlier one.")


@dataclass(frozen=True)
class OwnAuthenticator:
    accounts: AccountStore
    sessions: Sessions
    devices: Devices
    owner: OwnerCheck
    proofs: AccountProofs
    second_factor: SecondFactor
    judge: AuthenticatorJudge
    enroller: Enroller
    captchas: CaptchaVerifier
    clock: Clock

    def add(self, request: AddMyAuthenticator, caller: Caller[SignedIn]) -> Enrolment:
        who = caller.principal
        captcha = self.captchas.verify("add_authenticator", request.captcha_token, caller)
        proofs = self.owner.confirm(who, request.password, request, captcha)
        if request.proof is not None:
            proofs.append(self.proofs.read(request.proof, "add_authenticator"))

        def attempt() -> Enrolment:
            old = self.sessions.account_now(who)
            proved = addresses_in(proofs[-1:])
            for address in proved:
                require_settled(old, address)
            spending = self.proofs.spending(proofs, old, caller, f"authenticator {who.session_id}")
            new = self.second_factor.passed(old, request.code, caller, "replace")
            # The current app keeps working until the new one is confirmed.
            kept, retry = new.authenticator, Idempotency.of(caller, self.accounts.root)
            offered = self.enroller.next_offer(kept, retry, who.session_id)
            new = new.having_proved(*proved).but(authenticator=kept.but(offered=offered))
            self.accounts.save(old, new, *spending)
            return self.enroller.enrolment(offered.nonce, old.label, old.brand, old.locales)

        enrolment = until_settled(attempt)
        telemetry.record("authenticator_offered")
        return enrolment

    def confirm(self, request: UseCode, caller: Caller[SignedIn]) -> AppConfirmed:
        """Turn the new app on with its first right code, and end every other session."""
        who = caller.principal
        retry = Retry(caller.idempotency_key, f"confirm {who.session_id}")

        def attempt() -> tuple[Account, Verdict]:
            old = self.sessions.account_now(who)
            kept, new = old.authenticator, old.authenticator.on_offer(self.clock.now())
            if new is None or new.session_id != who.session_id:
                if repeated := self.judge.repeated(kept, request.code, retry):
                    return old, repeated
                return self._confirm_again(old, request.code, caller, retry.use)
            # Count the new app's misses apart, so that typos here do not lock the current app.
            apart = Authenticator(misses=new.misses, wait_until=new.wait_until)
            verdict = self.judge.judge(apart, request.code, retry, app=None, new=new)
            if verdict.refusal:
                missed = new.but(**verdict.authenticator.model_dump(include=_MISSES))
                self.second_factor.refuse(old, kept.but(offered=missed), verdict.refusal)
            confirmed = old.with_authenticator(verdict.authenticator, who.session_id)
            self.accounts.save(old, confirmed)
            return confirmed, verdict

        account, verdict = until_settled(attempt)
        telemetry.record("authenticator_confirmed")
        token = self.devices.token(account, self.devices.new_name(account, who.session_id or ""))
        return AppConfirmed(**dict(CodeAccepted.of(verdict)), device_token=token)

    def _confirm_again(
        self, account: Account, code: str, caller: Caller[SignedIn], use: str
    ) -> tuple[Account, Verdict]:
        """Show the backup codes again for a later code, since the first answer may be lost."""
        app, who = account.authenticator.app, caller.principal
        confirmed_at = app.confirmed_at if app else 0
        # Confirming spares its own session. A later login that ends the others is spared too.
        is_own = (
            who.session_id == account.spared_session and (who.logged_in_at or 0) <= confirmed_at
        )
        is_recent = account.now < confirmed_at + _SHOWN_AGAIN_FOR
        if not (app and is_own and is_recent) or app.used_backups or len(code) > _APP_DIGITS:
            detail = "No new app of this session's awaits a code. It is on, or has to be added."
            raise RefusedError(Refusal.NOT_FOUND, detail)
        kept = self.second_factor.passed(account, code, caller, use).authenticator
        kept = kept.but(latest=kept.latest and kept.latest.but(confirmed=True))
        self.accounts.save(account, account.but(authenticator=kept))
        return account, Verdict(kept, backup_codes=self.judge.backup_codes_to_show(app.nonce))

    def remove(self, request: UseCode, caller: Caller[SignedIn]) -> None:
        def attempt() -> None:
            old = self.sessions.account_now(caller.principal)
            if old.authenticator.app:
                passed = self.second_factor.passed(old, request.code, caller, "remove")
                removed = Authenticator(latest=passed.authenticator.latest)
                self.accounts.save(old, old.but(authenticator=removed))
            elif not self.judge.repeated(old.authenticator, request.code, retry):
                raise RefusedError(Refusal.NOT_FOUND, "This account has no authenticator.")

        retry = Retry(caller.idempotency_key, "remove")
        until_settled(attempt)
        telemetry.record("authenticator_removed")
