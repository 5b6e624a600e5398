"""Redeem a code. One transaction decides, counts the use and records the grant's event."""

import json
import secrets

from pydantic import Field, JsonValue

from onetime.abuse.attempts import Attempts
from onetime.abuse.captcha import Gate
from onetime.core import telemetry
from onetime.core.caller import AccountHolder, Caller, Principal
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.idempotency import Idempotency
from onetime.core.keys import RootKey
from onetime.core.models import Model, PublicRequest, Subject
from onetime.core.telemetry import Metric
from onetime.core.typed_text import visible
from onetime.outbox.events import DomainEvent
from onetime.redeem.alphabets import TypedCode, without_look_alikes
from onetime.redeem.campaigns import CampaignId
from onetime.redeem.guessing import GuessGuard
from onetime.redeem.state import Campaign, Grant, IssuedCode
from onetime.redeem.store import RedeemStore
from onetime.redeem.totals import GRANTED
from onetime.storage.table import ConditionFailedError, Table


class Redeem(PublicRequest):
    as_typed = {"subject", "order_id"}  # RedeemStore.spellings needs them.

    code: TypedCode
    campaign: CampaignId | None = Field(None, description="Only this campaign's codes match.")
    device_id: Subject | None = Field(None, description="Misses are counted against it too.")
    subject: Subject | None = Field(None, description="With an API key: who redeems.")
    order_id: Subject | None = Field(None, description="With an API key.")
    session_id: Subject | None = Field(None, description="With an API key; like `device_id`.")


class Redemption(Model):
    redemption_id: str
    campaign: str
    benefit: JsonValue


class _MissError(RefusedError):
    """One answer for every reason, so that a guesser cannot tell a near miss."""

    def __init__(self, reason: str) -> None:
        detail = "This code cannot be redeemed. Check that it is typed correctly."
        super().__init__(Refusal.CODE_INVALID, detail, reason=reason)


@component
class Redeemer:
    store: RedeemStore
    table: Table
    gate: Gate
    attempts: Attempts
    guard: GuessGuard
    root: RootKey
    clock: Clock

    def redeem(self, request: Redeem, caller: Caller) -> Redemption:
        subject = _subject(request, caller.principal)
        telemetry.bind(kind="redeem", subject=self.store.binding_id(subject))
        clearance = self.gate.clearance("redeem", request.captcha_token, caller)
        grant = self._grant(request, caller)
        identities = _identities(request, subject, caller)
        with self.attempts.begin(clearance) as attempt:
            try:
                self.guard.count_attempt(attempt, identities, caller.source, request.campaign)
            except RefusedError:
                if grant.key and (replay := self._replay_at_the_limit(request, subject, grant)):
                    return replay
                raise

            try:
                return self._redeem(request, subject, grant)
            except _MissError:
                attempt.fail()
                self.guard.count_miss(request.campaign)
                raise

    def _grant(self, request: Redeem, caller: Caller) -> Grant:
        retry = Idempotency.of(caller, self.root, request)
        return Grant(id=secrets.token_hex(16), at=self.clock.now(), key=retry.key, body=retry.body)

    def _redeem(self, request: Redeem, subject: str, grant: Grant) -> Redemption:
        code = self.store.find(request.code)
        if code is None or request.campaign not in (None, code.campaign):
            raise _MissError("other_campaign" if code else "unknown")
        telemetry.bind(campaign=code.campaign, redeem_code=code.id)
        # Read, not checked in the transaction: there it would make all redemptions conflict.
        campaign = self.store.campaign(code.campaign)
        if not campaign.paused and self._try_to_grant(
            grant, code, campaign, subject, request.order_id
        ):
            return _reply(grant, campaign)

        earlier = self.store.grant_to(subject, code.id)
        if earlier is None:
            raise _MissError(self._why_not(request, subject, campaign, grant.at))
        if not grant.idempotency.repeats(earlier.key, earlier.body):
            detail = "You have redeemed this code already."
            raise RefusedError(Refusal.ALREADY_REDEEMED, detail, redemption_id=earlier.id)
        return _reply(earlier, campaign)

    def _try_to_grant(
        self, grant: Grant, code: IssuedCode, campaign: Campaign, subject: str, order_id: str | None
    ) -> bool:
        event = DomainEvent.of(
            GRANTED,
            event_id=grant.id,
            at=grant.at,
            subject=visible(subject),
            order_id=order_id and visible(order_id),
            **_reply(grant, campaign).model_dump(),
        )
        try:
            granting = self.store.granting(grant, code, campaign, subject, order_id)
            self.table.transact(*granting, event.recording())
        except ConditionFailedError:
            return False
        telemetry.record("challenge_confirmed", {Metric.REDEMPTIONS: 1}, redemption=grant.id)
        return True

    def _replay_at_the_limit(
        self, request: Redeem, subject: str, grant: Grant
    ) -> Redemption | None:
        """Look only at the subject's own grants: looking at the code would be a free guess."""
        for spelling in {request.code, without_look_alikes(request.code)}:
            earlier = self.store.grant_to(subject, self.store.code_id(spelling))
            if earlier and earlier.idempotency == grant.idempotency:
                code = self.store.find(spelling)
                return _reply(earlier, self.store.campaign(code.campaign)) if code else None
        return None

    def _why_not(self, request: Redeem, subject: str, campaign: Campaign, now: int) -> str:
        """Name the reason for the logs, from the code as it is after the race."""
        code = self.store.find(request.code)
        if code and (state := code.state(campaign, now)) != "live":
            return state
        if code and code.subject not in (None, *self.store.spellings(subject)):
            return "other_subject"
        if code and code.order not in (None, *self.store.spellings(request.order_id)):
            return "other_order"
        return "subject_limit"


def _subject(request: Redeem, principal: Principal) -> str:
    account_id = principal.account_id if isinstance(principal, AccountHolder) else None
    if account_id and not (request.subject or request.order_id or request.session_id):
        return account_id
    if not account_id and request.subject:
        return request.subject
    detail = (
        "`subject`, `order_id` and `session_id` need an API key: a session redeems for itself."
        if account_id
        else "`subject` is required with an API key."
    )
    raise RefusedError(Refusal.INVALID_REQUEST, detail)


def _identities(request: Redeem, subject: str, caller: Caller) -> list[str]:
    """Name everyone that a miss is counted against."""
    device = request.device_id
    if device and not caller.is_backend:
        # Anyone can claim any device's id, so a stranger's misses must not reach its owner.
        device = f"{device} at {caller.source}"
    named = {"subject": visible(subject), "device": device, "session": request.session_id}
    return [f"{kind} {name}" for kind, name in named.items() if name]


def _reply(grant: Grant, campaign: Campaign) -> Redemption:
    benefit = json.loads(campaign.benefit)
    return Redemption(redemption_id=grant.id, campaign=campaign.id, benefit=benefit)
