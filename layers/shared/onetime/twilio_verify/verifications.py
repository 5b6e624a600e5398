"""Start, fetch, check, cancel or approve a verification. None of these yields a proof."""

from dataclasses import dataclass, replace
from functools import cached_property

from onetime.abuse.captcha import CaptchaResult, CaptchaVerifier
from onetime.addresses.address import Address
from onetime.codes.check import Judge, WrongGuessError
from onetime.codes.send import CodeSender, SendCode
from onetime.codes.state import CodeInLane, Ending
from onetime.codes.store import CodeStore, Sought
from onetime.codes.verification import Action
from onetime.core import telemetry
from onetime.core.caller import Caller, source_named
from onetime.core.clock import Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.policy import CodePolicy
from onetime.core.typed_text import without_separators
from onetime.twilio_verify.forms import (
    CHANNELS,
    CheckResource,
    CheckVerification,
    Describer,
    StartVerification,
    Status,
    VerificationResource,
)
from onetime.twilio_verify.sids import E164_ONLY, Sids, not_found, purpose_of
from onetime.wording.brands import Brands


@dataclass(frozen=True)
class VerificationStarter:
    sender: CodeSender
    sids: Sids
    describer: Describer
    brands: Brands

    @cached_property
    def _sender(self) -> CodeSender:
        usual = self.sender.policy.lengthening
        late = usual.but(two_more_digits_from=usual.four_more_digits_from)
        return replace(
            self.sender,
            addresses=E164_ONLY,
            # These clients cannot show a captcha, so they get the limits of a stack without one.
            captchas=CaptchaVerifier(None, self.sender.root),
            # These clients are not told a code's length, so lengthen only once guessing is certain.
            policy=self.sender.policy.but(lengthening=late),
        )

    def start(
        self, service_sid: str, form: StartVerification, caller: Caller
    ) -> VerificationResource:
        purpose, brand = purpose_of(service_sid), self.brands.of_twilio_service(service_sid)
        for parameter, given, setting, configured in (
            ("CustomFriendlyName", form.custom_friendly_name, "name", brand.names.values()),
            ("AppHash", form.app_hash, "android_app_hash", [brand.settings.android_app_hash]),
        ):
            if given not in (None, *configured):
                detail = f"`{parameter}` is not brands.{brand.id}.{setting}. Set that, or omit it."
                raise RefusedError(Refusal.INVALID_REQUEST, detail)
        caller = replace(caller, brand=brand.id)
        request = SendCode(
            channel=CHANNELS[form.channel], to=form.to, trusted=form.risk_check == "disable"
        ).but(purpose=purpose)
        if form.device_ip:
            caller = replace(caller, source=source_named(str(form.device_ip)))
        verification, code, state, _ = self._sender.issue(request, form.action, caller)
        self.sids.remember(verification, code)
        return self.describer.in_full(verification.to, code, state, "pending", caller.public_url)


@dataclass(frozen=True)
class Verifications:
    judge: Judge
    store: CodeStore
    sids: Sids
    describer: Describer
    policy: CodePolicy
    root: RootKey
    clock: Clock

    def fetch(self, service_sid: str, named: str, caller: Caller) -> VerificationResource:
        to, sought = self._find(service_sid, named)
        code, state = self._open(sought)
        has_attempts = code.attempts_left(self.policy.of(to.kind))
        status: Status = "pending" if has_attempts else "max_attempts_reached"
        return self.describer.in_full(to, code, state, status, caller.public_url)

    def end(
        self, service_sid: str, named: str, how: Ending, caller: Caller
    ) -> VerificationResource:
        """Cancel or approve by hand. This confirms no code, so it earns no allowance or event."""
        to, sought = self._find(service_sid, named)
        nonce = sought.nonce or self._open(sought).code.nonce
        ended = self.store.end(sought.location, nonce, how, self.clock.now())
        if ended is None:
            raise not_found()
        telemetry.record("verification_ended", how=how, verification=nonce)
        return self.describer.in_full(to, *ended, how, caller.public_url)

    def check(self, service_sid: str, form: CheckVerification, caller: Caller) -> CheckResource:
        if form.verification_sid is None:
            to, sought = self.sids.by_address(service_sid, form.to or "")
        else:
            to, sought = self.sids.by_sid(service_sid, form.verification_sid)
            if form.to and self.sids.by_address(service_sid, form.to)[0] != to:
                raise not_found()
        # With no proof to say what a code was for, the check itself has to name the payment.
        sought = sought._replace(action=form.action.sealed(self.root), states_action=True)
        try:
            judged = self.judge.judge(
                to, sought, without_separators(form.code), caller, CaptchaResult()
            )
        except WrongGuessError as wrong:
            started_with = Action.unsealed(wrong.met.code.send.action, self.root).parts or {}
            if started_with.keys() != (form.action.parts or {}).keys():
                detail = "Repeat whichever of `Amount` and `Payee` the verification started with."
                raise RefusedError(Refusal.INVALID_REQUEST, detail) from None
            telemetry.record_refusal(wrong)
            return self.describer.as_check(to, *wrong.met, "pending")
        return self.describer.as_check(to, *judged, "approved")

    def _find(self, service_sid: str, named: str) -> tuple[Address, Sought]:
        is_sid = named.startswith("VE") and "@" not in named
        to, sought = (self.sids.by_sid if is_sid else self.sids.by_address)(service_sid, named)
        telemetry.bind(**to.log_fields(self.root))
        return to, sought

    def _open(self, sought: Sought) -> CodeInLane:
        state = self.store.read(sought.location.recipient_id, sought.location.lane)
        code = state.codes.get(sought.location.current)
        if code is None or sought.nonce not in (None, code.nonce):
            raise not_found()
        if code.used or code.expires_at <= self.clock.now():
            raise not_found()
        return CodeInLane(code, state)
