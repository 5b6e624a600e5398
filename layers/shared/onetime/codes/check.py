"""Check a code: count and judge the guess in one write, and sign the proof of a right one."""

import re
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from onetime.abuse.captcha import CaptchaResult, CaptchaVerifier
from onetime.addresses.address import Address
from onetime.addresses.parsing import AddressParser
from onetime.codes.proofs import proof_claims
from onetime.codes.state import Code, CodeInLane, CodeLocation, LaneState
from onetime.codes.store import CodeStore, Sought
from onetime.codes.verification import Action, Verification, digest_by_address, recipient_token_for
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.errors import IdempotencyConflictError, Refusal, RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.core.models import Country, Model, PublicRequest, Purpose, TypedAddress
from onetime.core.policy import CodePolicy, CodeRules
from onetime.core.telemetry import Metric
from onetime.core.tokens import Tokens
from onetime.core.typed_text import without_separators
from onetime.storage.replays import Idempotency
from onetime.storage.table import new_marker


class WrongGuessError(RefusedError):
    """The guess was wrong. `met` is the code that it was compared with."""

    def __init__(
        self, met: CodeInLane, code: Refusal, detail: str, reason: str = "", **fields: object
    ) -> None:
        super().__init__(code, detail, reason=reason, **fields)
        self.met = met


@dataclass(frozen=True)
class Judge:
    store: CodeStore
    policy: CodePolicy
    root: RootKey
    clock: Clock

    def judge(
        self, to: Address, sought: Sought, digits: str, caller: Caller, captcha: CaptchaResult
    ) -> CodeInLane:
        """Return the code if this guess is right, or if it retries a right guess's request.

        Raises:
            WrongGuessError: The guess is wrong, or is for another action.
            RefusedError: The code is expired, used or out of attempts, or a captcha is needed.
        """
        location, policy = sought.location, self.policy.of(to.kind)
        telemetry.bind(
            kind="code",
            channel=Channel.default_for(to.kind),
            country=to.country or None,
            to=location.recipient_id,
            purpose=location.purpose,
            verification=sought.nonce,
            lane=location.lane,
        )
        limit = policy.guesses
        if captcha.lacks_captcha:
            limit = min(limit, policy.guesses_before_captcha)
        now, marker, guess = self.clock.now(), new_marker(), self._digest(to, sought, digits)
        retry = Idempotency.of(caller, self.root, size=12)
        state = self.store.record_guess(
            sought, guess, marker=marker, key=retry.key, limit=limit, now=now
        )
        nonce = sought.nonce or _nonce_at_the_address(state, location, marker, guess, retry)
        codes = {name: code for name, code in state.codes.items() if code.nonce == nonce}
        for attribute, code in codes.items():
            telemetry.bind(channel=code.channel, verification=nonce)
            if marker in code.guesses and code.is_answer(guess):
                telemetry.record(
                    "challenge_confirmed",
                    {Metric.CONFIRMED: 1, Metric.TIME_TO_CONFIRM: now - code.send.at},
                )
                return CodeInLane(code, state)
            if marker in code.guesses:
                superseded = any(other.is_answer(guess) for other in codes.values())
                attempts_left = policy.guesses - code.guesses.index(marker) - 1
                raise _wrong(CodeInLane(code, state), attempts_left, superseded)
            if code.used:
                return CodeInLane(self._replay(location, attribute, code, guess, retry), state)
        current = codes.get(location.current)
        is_for_another = current and sought.states_action and current.send.action != sought.action
        if current and is_for_another and current.condition(policy, now) == "live":
            detail = "This code was sent for something else."
            raise WrongGuessError(
                CodeInLane(current, state), Refusal.WRONG_CODE, detail, "other_action"
            )
        raise _not_judged(state, current, policy, now, captcha)

    def _digest(self, to: Address, sought: Sought, digits: str) -> str:
        location = sought.location
        if sought.nonce is None:
            return digest_by_address(location, digits, self.root)
        verification = Verification(to, location.purpose, sought.nonce, location.lane)
        return verification.digest_of(digits, self.root)

    def _replay(
        self, location: CodeLocation, attribute: str, used: Code, guess: str, retry: Idempotency
    ) -> Code:
        """Answer a retry of a successful check. A retry could be a guess, so wrong ones count."""
        proof_is_live = self.clock.now() < used.guessed_at + self.policy.proof_life
        # The right guess was not a miss, so its attempt is given back.
        limit = used.attempts_left(self.policy.of(used.channel.address_kind)) + 1
        if not (
            retry.has_key(used.guess_key)
            and proof_is_live
            and self.store.record_replay(location, attribute, used, guess, limit=limit)
        ):
            raise RefusedError(Refusal.ALREADY_USED, "This code has been used. Ask for a new one.")
        if not used.is_answer(guess):
            raise IdempotencyConflictError
        return used


def _nonce_at_the_address(
    state: LaneState, location: CodeLocation, marker: str, guess: str, retry: Idempotency
) -> str:
    """Find the verification that a check by address hit. A retry may mean the previous code."""
    current, previous = (state.codes.get(name) for name in (location.current, location.previous))
    if current is None or current.answer_by_address is None:
        detail = (
            f"No code has been sent there with an API key for the purpose `{location.purpose}`. "
            "Name the send's `purpose`, or ask for a code."
        )
        raise RefusedError(Refusal.EXPIRED, detail, reason="no_code_at_the_address")
    if previous and marker not in current.guesses:
        was_success = (
            retry.has_key(previous.guess_key) and previous.used and previous.is_answer(guess)
        )
        if was_success or marker in previous.guesses:
            return previous.nonce
    return current.nonce


def _wrong(met: CodeInLane, attempts_left: int, superseded: bool) -> RefusedError:
    if superseded:
        code, detail = Refusal.SUPERSEDED, "A newer code has replaced this one. Use the newest."
    else:
        code, detail = Refusal.WRONG_CODE, "This is not the code. Check the message and try again."
    if not attempts_left:
        detail = "This is not the current code, and it was the last attempt. Ask for a new one."
    return WrongGuessError(met, code, detail, attempts_left=attempts_left)


def _not_judged(
    state: LaneState,
    code: Code | None,
    policy: CodeRules,
    now: int,
    captcha: CaptchaResult,
) -> RefusedError:
    if code is None:
        return expired("replaced")
    if code.expires_at <= now:
        return expired(code.ended.how if code.ended else "expired")
    if code.attempts_left(policy):
        return captcha.demand("guesses") if captcha.could_solve else UnavailableError("captcha")
    return RefusedError(
        Refusal.ATTEMPTS_EXCEEDED,
        "This code has had too many wrong guesses. Ask for a new one.",
        resend_in=state.wait_to_send(policy, now, with_captcha=bool(captcha.site_key)),
    )


def expired(reason: str) -> RefusedError:
    return RefusedError(Refusal.EXPIRED, "This code has expired. Ask for a new one.", reason=reason)


def _digits(typed: str) -> str:
    digits = without_separators(typed)
    if not re.fullmatch(r"[0-9]{4,14}", digits):
        raise ValueError("a code is 4 to 14 digits; spaces and hyphens may stand between them")
    return digits


class CheckCode(PublicRequest):
    verification_id: str | None = Field(None, min_length=1, max_length=1024)
    code: Annotated[str, Field(max_length=64), AfterValidator(_digits)] = Field(
        description="The digits as typed. A string, because leading zeros count."
    )
    channel: Channel | None = Field(None, description="With `to`.")
    to: TypedAddress | None = Field(
        None, description="With an API key, in place of `verification_id`: the send's address."
    )
    purpose: Purpose | None = Field(None, description="With `to`. Default: `verify`.")
    country: Country | None = Field(None, description="With `to`, for a national phone number.")

    @model_validator(mode="after")
    def _names_one_code(self) -> Self:
        by_address = [self.channel, self.to, self.purpose, self.country]
        if self.verification_id and by_address != [None] * 4:
            raise ValueError(
                "With `verification_id`, leave out `channel`, `to`, `purpose` and `country`"
            )
        if not self.verification_id and None in (self.channel, self.to):
            raise ValueError("`verification_id` is required, or with an API key `channel` and `to`")
        return self


class Verified(Model):
    proof: str = Field(description="An ES256 JWT for your backend; `aud` is `onetime:proof`.")
    channel: Channel
    to: str
    purpose: str
    brand: str
    reference: str
    recipient_token: str = Field(
        description="Keep it on the device, and send it with the next request for a code."
    )


@dataclass(frozen=True)
class CodeChecker:
    judge: Judge
    addresses: AddressParser
    tokens: Tokens
    captchas: CaptchaVerifier
    policy: CodePolicy
    root: RootKey

    def check(self, request: CheckCode, caller: Caller) -> Verified:
        telemetry.bind(kind="code")
        to, sought = self._find(request, caller)
        signing_key = self.tokens.signing_key()
        captcha = self.captchas.verify("check_code", request.captcha_token, caller)
        code, _ = self.judge.judge(to, sought, request.code, caller, captcha)
        action = Action.unsealed(code.send.action, self.root)
        claims = proof_claims(to, code, action, caller.public_url, life=self.policy.proof_life)
        recipient_id = sought.location.recipient_id
        return Verified(
            proof=signing_key.sign(claims),
            channel=code.channel,
            to=to.value,
            purpose=code.purpose,
            brand=code.send.brand,
            reference=code.reference,
            recipient_token=recipient_token_for(code, recipient_id, self.root),
        )

    def _find(self, request: CheckCode, caller: Caller) -> tuple[Address, Sought]:
        if request.channel is None or request.to is None:
            verification = Verification.from_id(request.verification_id or "", self.root)
            if verification is None:
                raise expired("unknown_id")
            return verification.to, Sought(verification.location(self.root), verification.nonce)
        if not caller.is_backend:  # Anyone who knew the address could use up its guesses.
            detail = "Checking by `to` needs an API key. Send `verification_id` instead."
            raise RefusedError(Refusal.INVALID_REQUEST, detail)
        to = self.addresses.of_kind(request.channel.address_kind, request.to, request.country)
        location = CodeLocation(to.id(self.root), "backend", request.purpose or "verify")
        return to, Sought(location, nonce=None)
