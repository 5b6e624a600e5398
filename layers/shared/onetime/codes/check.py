"""Check a code, and sign its proof."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from onetime.abuse.captcha import Gate
from onetime.addresses.address import Address
from onetime.addresses.parsing import AddressParser
from onetime.codes.judge import Judge, expired
from onetime.codes.proofs import proof_claims
from onetime.codes.state import CodeLocation
from onetime.codes.store import Sought
from onetime.codes.verification import Action, Verification, recipient_token_for
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import Country, Model, PublicRequest, Purpose, TypedAddress
from onetime.core.policy import CodePolicy
from onetime.core.tokens import Tokens
from onetime.core.typed_text import without_separators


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
    reference: str
    recipient_token: str = Field(
        description="Keep it on the device, and send it with the next request for a code."
    )


@component
class CodeChecker:
    judge: Judge
    addresses: AddressParser
    tokens: Tokens
    gate: Gate
    policy: CodePolicy
    root: RootKey

    def check(self, request: CheckCode, caller: Caller) -> Verified:
        telemetry.bind(kind="code")
        to, sought = self._find(request, caller)
        signing_key = self.tokens.signing_key()
        clearance = self.gate.clearance("check_code", request.captcha_token, caller)
        code, _ = self.judge.judge(to, sought, request.code, caller, clearance)
        action = Action.unsealed(code.send.action, self.root)
        claims = proof_claims(to, code, action, caller.public_url, life=self.policy.proof_life)
        recipient_id = sought.location.recipient_id
        return Verified(
            proof=signing_key.sign(claims),
            channel=code.channel,
            to=to.value,
            purpose=code.purpose,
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
