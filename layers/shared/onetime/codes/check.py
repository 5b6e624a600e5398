"""Check a code. One write counts the guess and judges it."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from onetime.abuse.captcha import Clearance, Gate
from onetime.codes import recipient_tokens
from onetime.codes.lanes import CodeLocation
from onetime.codes.proofs import proof_claims
from onetime.codes.state import Code, LaneState
from onetime.codes.store import CodeStore
from onetime.codes.verification import Verification
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import IdempotencyConflictError, Refusal, RefusedError, UnavailableError
from onetime.core.idempotency import Idempotency
from onetime.core.keys import RootKey
from onetime.core.models import Model, PublicRequest
from onetime.core.policy import CodePolicy, CodeRules
from onetime.core.telemetry import Metric
from onetime.core.tokens import Tokens
from onetime.core.typed_text import without_separators
from onetime.storage.table import new_marker


def _digits(typed: str) -> str:
    digits = without_separators(typed)
    if not re.fullmatch(r"[0-9]{4,14}", digits):
        raise ValueError("a code is 4 to 14 digits; spaces and hyphens may stand between them")
    return digits


class CheckCode(PublicRequest):
    verification_id: str = Field(min_length=1, max_length=1024)
    code: Annotated[str, Field(max_length=64), AfterValidator(_digits)] = Field(
        description="The digits as typed. A string, because leading zeros count."
    )


class Verified(Model):
    proof: str = Field(description="An ES256 JWT for your backend; `aud` is `onetime:proof`.")
    channel: Channel
    to: str
    purpose: str
    recipient_token: str = Field(
        description="Keep it on the device, and send it with the next request for a code."
    )


@component
class CodeChecker:
    store: CodeStore
    tokens: Tokens
    gate: Gate
    policy: CodePolicy
    root: RootKey
    clock: Clock

    def check(self, request: CheckCode, caller: Caller) -> Verified:
        verification = Verification.from_id(request.verification_id, self.root)
        if verification is None:
            telemetry.bind(kind="code")
            raise _expired("unknown_id")
        to, purpose = verification.to, verification.purpose
        location = verification.location(self.root)
        telemetry.bind(
            kind="code",
            channel=Channel.default_for(to.kind),
            country=to.country or None,
            to=location.recipient_id,
            purpose=purpose,
            verification=verification.nonce,
            lane=verification.lane,
        )

        signing_key = self.tokens.signing_key()
        clearance = self.gate.clearance("check_code", request.captcha_token, caller)
        code = self._judge(verification, location, request.code, caller, clearance)
        claims = proof_claims(verification, code, caller.public_url, life=self.policy.proof_life)
        return Verified(
            proof=signing_key.sign(claims),
            channel=code.channel,
            to=to.value,
            purpose=purpose,
            recipient_token=recipient_tokens.token_for(code, location.recipient_id, self.root),
        )

    def _judge(
        self,
        verification: Verification,
        location: CodeLocation,
        digits: str,
        caller: Caller,
        clearance: Clearance,
    ) -> Code:
        """Return the code if this request used it up, now or under the same key before."""
        policy = self.policy.of(verification.to.kind)
        limit = policy.guesses
        if clearance.lacks_captcha:
            limit = min(limit, policy.guesses_before_captcha)
        now, marker = self.clock.now(), new_marker()
        guess = verification.digest_of(digits, self.root)
        retry = Idempotency.of(caller, self.root, size=12)
        state = self.store.record_guess(
            location,
            verification.nonce,
            guess,
            marker=marker,
            key=retry.key,
            limit=limit,
            now=now,
        )

        codes = {name: c for name, c in state.codes.items() if c.nonce == verification.nonce}
        for attribute, code in codes.items():
            telemetry.bind(channel=code.channel)
            if marker in code.guesses:
                if guess != code.answer:
                    superseded = any(guess == other.answer for other in codes.values())
                    raise _wrong(policy.guesses - code.guesses.index(marker) - 1, superseded)
                telemetry.record(
                    "challenge_confirmed",
                    {Metric.CONFIRMED: 1, Metric.TIME_TO_CONFIRM: now - code.send.at},
                )
                return code
            if code.used:
                return self._replay(location, attribute, code, guess, retry)
        raise _not_judged(state, codes.get(location.current), policy, now, clearance)

    def _replay(
        self, location: CodeLocation, attribute: str, used: Code, guess: str, retry: Idempotency
    ) -> Code:
        """Repeat a success. Whoever has its id and key can still guess, so this counts too."""
        proof_is_live = self.clock.now() < used.guessed_at + self.policy.proof_life
        # The guess that won was no miss, so it is available again.
        limit = used.attempts_left(self.policy.of(used.channel.address_kind)) + 1
        if not (
            retry.has_key(used.guess_key)
            and proof_is_live
            and self.store.record_replay(location, attribute, used, guess, limit=limit)
        ):
            raise RefusedError(Refusal.ALREADY_USED, "This code has been used. Ask for a new one.")
        if guess != used.answer:
            raise IdempotencyConflictError
        return used


def _wrong(attempts_left: int, superseded: bool) -> RefusedError:
    if superseded:
        code, detail = Refusal.SUPERSEDED, "A newer code has replaced this one. Use the newest."
    else:
        code, detail = Refusal.WRONG_CODE, "This is not the code. Check the message and try again."
    if not attempts_left:
        detail = "This is not the current code, and it was the last attempt. Ask for a new one."
    return RefusedError(code, detail, attempts_left=attempts_left)


def _not_judged(
    state: LaneState,
    code: Code | None,
    policy: CodeRules,
    now: int,
    clearance: Clearance,
) -> RefusedError:
    if code is None:
        return _expired("replaced")
    if code.expires_at <= now:
        return _expired("expired")
    if code.attempts_left(policy):
        return clearance.demand("guesses") if clearance.could_solve else UnavailableError("captcha")
    return RefusedError(
        Refusal.ATTEMPTS_EXCEEDED,
        "This code has had too many wrong guesses. Ask for a new one.",
        resend_in=state.wait_to_send(policy, now, with_captcha=bool(clearance.site_key)),
    )


def _expired(reason: str) -> RefusedError:
    return RefusedError(Refusal.EXPIRED, "This code has expired. Ask for a new one.", reason=reason)
