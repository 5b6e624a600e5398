"""Preview or redeem a code, by the same checks, and rate-limit wrong guesses."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from pydantic import Field

from onetime.abuse.attempts import Attempt, Attempts
from onetime.abuse.captcha import CaptchaVerifier
from onetime.abuse.windows import Window, Windows
from onetime.core import telemetry
from onetime.core.caller import AccountHolder, Caller, Principal
from onetime.core.clock import DAY, Clock
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.core.keys import RootKey
from onetime.core.models import PublicRequest, Subject, is_none
from onetime.core.policy import Limit
from onetime.core.telemetry import Metric
from onetime.core.typed_text import visible, without_look_alikes
from onetime.redeem.alphabets import TypedCode
from onetime.redeem.ledger import Ledger, Offer, Own, Redemption, offer_of, record_step
from onetime.redeem.state import Campaign, CampaignId, IssuedCode, StoredRedemption
from onetime.redeem.store import RedeemStore
from onetime.storage.counters import Charge, charge
from onetime.storage.migration import NotMigratedError
from onetime.storage.replays import Idempotency
from onetime.storage.table import ConditionFailedError, ContentionError, Table, pause

EVERYONE = "everyone"

_ROUNDS = 30  # About eight seconds in all, if each one meets another transaction.
_FOR_THE_BACKEND = ("subject", "order_id", "session_id", "hold_for", "explain")
_EXPLAINED_AS = {
    "other_campaign": "unknown",
    "other_subject": "not_yours",
    "other_order": "not_yours",
}


@dataclass(frozen=True)
class GuessGuard:
    windows: Windows
    table: Table
    clock: Clock

    def count_attempt(
        self, attempt: Attempt, identities: list[str], source: str | None, campaign: str | None
    ) -> None:
        """Count an attempt before it is judged, or refuse it. The first identity is its subject."""
        misses = [attempt.count(Limit.MISSED_REDEMPTIONS_PER_CALLER, name) for name in identities]
        attempt.count(Limit.MISSED_REDEMPTIONS_PER_SOURCE, source)
        # The shared limits stop only a caller with misses of their own, not just their source's.
        if any(misses):
            shared = self._shared(campaign)
            items = self.table.get_all(window.key for window in shared)
            for window in shared:
                window.require_room(items, attempt.captcha, self.clock.now())

    def count_miss(self, attempt: Attempt, guess: str, campaign: str | None) -> None:
        """Count a miss, once for each distinct guess: a cart may try a stale code on every page."""
        if not attempt.fail_unless_repeated(guess):
            return
        shared, metrics = self._shared(campaign), {Metric.REDEMPTION_MISSES: 1}
        try:
            seen = self.table.get_all(window.key for window in shared)
            items = charge(
                self.table, (Charge(w.key, w.counter, w.keep_until) for w in shared), seen
            )
        except UnavailableError:
            pass  # Everyone writes these items, so under load a miss may go uncounted there.
        else:
            if any(window.count(items) >= window.limit.limit for window in shared):
                metrics[Metric.MASS_GUESSING] = 1
        telemetry.record("redemption_missed", metrics)

    def _shared(self, campaign: str | None) -> list[Window]:
        subjects = {
            Limit.MISSED_REDEMPTIONS_PER_CAMPAIGN: campaign,
            Limit.MISSED_REDEMPTIONS_PER_STACK: EVERYONE,
        }
        now = self.clock.now()
        return [self.windows.of(name, whose, now) for name, whose in subjects.items() if whose]


class Redeem(PublicRequest):
    as_typed = {"subject", "order_id"}  # RedeemStore.spellings needs any invisible characters.

    code: TypedCode
    campaign: CampaignId | None = Field(None, description="Only this campaign's codes match.")
    device_id: Subject | None = Field(None, description="Misses are counted against it too.")
    subject: Subject | None = Field(None, description="With an API key: who redeems.")
    order_id: Subject | None = Field(None, description="With an API key.")
    session_id: Subject | None = Field(None, description="With an API key; like `device_id`.")
    hold_for: int | None = Field(
        None,
        ge=1,
        le=7 * DAY,
        exclude_if=is_none,
        description="With an API key: hold the code for this many seconds, and grant nothing yet.",
    )
    explain: bool = Field(
        False, exclude=True, description="With an API key: give `CODE_INVALID` a `reason`."
    )


class _MissError(RefusedError):
    """One answer for every reason, so that a guesser cannot tell a near miss."""

    def __init__(self, reason: str) -> None:
        detail = "This code cannot be used. It may be mistyped, already used or expired."
        super().__init__(Refusal.CODE_INVALID, detail, reason=reason)


@dataclass(frozen=True)
class _Claim:
    """A request, and who makes it."""

    request: Redeem
    subject: str
    binding: str
    retry: Idempotency


@dataclass(frozen=True)
class _Situation:
    code: IssuedCode
    campaign: Campaign
    redemption_id: str
    own: Own
    standing: StoredRedemption | None
    """The redemption that the subject's grant item points to."""


@dataclass(frozen=True)
class Redeemer:
    store: RedeemStore
    ledger: Ledger
    captchas: CaptchaVerifier
    attempts: Attempts
    guard: GuessGuard
    root: RootKey
    clock: Clock

    def preview(self, request: Redeem, caller: Caller) -> Offer:
        claim = self._claim(request, caller, Idempotency(None))
        with self._as_a_guess(claim, caller):
            found = self._read(claim)
            self._require_usable(claim, found)
        telemetry.record("redemption_previewed")
        return offer_of(found.campaign)

    def redeem(self, request: Redeem, caller: Caller) -> Redemption:
        claim = self._claim(request, caller, Idempotency.of(caller, self.root, request))
        try:
            with self._as_a_guess(claim, caller):
                return self._redeem(claim)
        except RefusedError as error:
            is_a_limit = error.code in (Refusal.RATE_LIMITED, Refusal.CAPTCHA_REQUIRED)
            # The code may since have been issued again, in another campaign.
            may_have_moved = error.code is Refusal.CODE_INVALID and request.campaign
            if (is_a_limit or may_have_moved) and (replay := self._replay_without_a_guess(claim)):
                return replay
            raise

    def _claim(self, request: Redeem, caller: Caller, retry: Idempotency) -> _Claim:
        subject = _subject(request, caller.principal)
        binding = self.store.spellings(subject)[0]
        telemetry.bind(kind="redeem", subject=binding)
        return _Claim(request, subject, binding, retry)

    @contextmanager
    def _as_a_guess(self, claim: _Claim, caller: Caller) -> Iterator[None]:
        request = claim.request
        captcha = self.captchas.verify("redeem", request.captcha_token, caller)
        identities = _identities(request, claim.subject, caller)
        with self.attempts.begin(captcha) as attempt:
            self.guard.count_attempt(attempt, identities, caller.source, request.campaign)
            try:
                yield
            except _MissError as miss:
                self.guard.count_miss(attempt, self._guess(request, miss), request.campaign)
                if request.explain:
                    miss.showing(_EXPLAINED_AS.get(miss.reason, miss.reason))
                raise

    def _guess(self, request: Redeem, miss: _MissError) -> str:
        """Digest a guess. With a good code, each other order or campaign counts as a new guess."""
        tried = {"other_order": request.order_id, "other_campaign": request.campaign}
        code_id = self.store.code_id(request.code)
        return self.root.digest("guess", code_id, tried.get(miss.reason) or "", size=9)

    def _redeem(self, claim: _Claim) -> Redemption:
        for round_number in range(_ROUNDS):
            found = self._read(claim)
            if replay := self._replay(claim, found.own):
                return replay
            self._require_usable(claim, found)
            redemption = self._new_redemption(claim, found)
            try:
                self.ledger.open(redemption, found.code, found.campaign)
            except ConditionFailedError:
                continue  # The next reading says what has changed.
            except ContentionError:
                pause(round_number)
            else:
                record_step(redemption.id, redemption.status)
                return Redemption.of(redemption, found.campaign)
        raise ContentionError

    def _read(self, claim: _Claim) -> _Situation:
        code = self.store.find(claim.request.code)
        if code is None or claim.request.campaign not in (None, code.campaign):
            raise _MissError("other_campaign" if code else "unknown")
        telemetry.bind(campaign=code.campaign, redeem_code=code.id)
        # Checking the campaign in the transaction would make all of its redemptions conflict.
        campaign = self.store.campaign(code.campaign)
        redemption_id = self.ledger.id_for(claim.retry, claim.binding, code.id)
        # Read after the code, so that a subject who took its last use sees their own redemption.
        own = self.ledger.own(redemption_id, claim.binding, code.id, campaign.id)
        if own.grant and not own.grant.recorded:
            raise NotMigratedError
        standing = self.ledger.get(own.grant.id) if own.grant else None
        if standing and standing.has_lapsed(self.clock.now()):  # The lapse job has not run yet.
            with suppress(ConditionFailedError):
                self.ledger.release(
                    standing, self.store.campaign(standing.campaign), self.clock.now()
                )
                record_step(standing.id, "released")
            return self._read(claim)
        return _Situation(code, campaign, redemption_id, own, standing)

    def _require_usable(self, claim: _Claim, found: _Situation) -> None:
        code, campaign = found.code, found.campaign
        if found.own.grant:
            held = found.standing is not None and found.standing.status == "held"
            raise _already_redeemed(found.own.grant.id, held=held)
        if (state := code.state(campaign, self.clock.now())) != "live":
            raise _MissError(state)
        if code.subject not in (None, *self.store.spellings(claim.subject)):
            raise _MissError("other_subject")
        if code.order not in (None, *self.store.spellings(claim.request.order_id)):
            raise _MissError("other_order")
        if campaign.max_per_subject and found.own.uses_in_campaign >= campaign.max_per_subject:
            raise _MissError("subject_limit")

    def _new_redemption(self, claim: _Claim, found: _Situation) -> StoredRedemption:
        request, now = claim.request, self.clock.now()
        return StoredRedemption(
            id=found.redemption_id,
            at=now,
            status="held" if request.hold_for else "granted",
            held_until=request.hold_for and now + request.hold_for,
            code=found.code.id,
            campaign=found.campaign.id,
            binding=claim.binding,
            subject=self.ledger.sealed(claim.subject),
            order_id=request.order_id and self.ledger.sealed(request.order_id),
            body=claim.retry.body,
        )

    def _replay_without_a_guess(self, claim: _Claim) -> Redemption | None:
        """Find a retry's answer in the subject's own items. Reading the code would be a guess."""
        if claim.retry.key is None:
            return None
        for spelling in {claim.request.code, without_look_alikes(claim.request.code)}:
            code_id = self.store.code_id(spelling)
            redemption_id = self.ledger.id_for(claim.retry, claim.binding, code_id)
            own = self.ledger.own(redemption_id, claim.binding, code_id)
            if replay := self._replay(claim, own):
                return replay
        return None

    def _replay(self, claim: _Claim, own: Own) -> Redemption | None:
        if own.recorded is None:
            return None
        claim.retry.require_same_body(own.recorded.body)
        return Redemption.of(own.recorded, self.store.campaign(own.recorded.campaign))


def _already_redeemed(redemption_id: str, *, held: bool) -> RefusedError:
    detail = (
        "You hold this code for another checkout. Finish that one, or cancel it."
        if held
        else "You have redeemed this code already."
    )
    return RefusedError(Refusal.ALREADY_REDEEMED, detail, redemption_id=redemption_id, held=held)


def _subject(request: Redeem, principal: Principal) -> str:
    if isinstance(principal, AccountHolder):
        if any(getattr(request, name) for name in _FOR_THE_BACKEND):
            names = ", ".join(f"`{name}`" for name in _FOR_THE_BACKEND)
            detail = f"A session redeems for itself. These need an API key: {names}."
            raise RefusedError(Refusal.INVALID_REQUEST, detail)
        return principal.account_id
    if request.subject is None:
        raise RefusedError(Refusal.INVALID_REQUEST, "`subject` is required with an API key.")
    return request.subject


def _identities(request: Redeem, subject: str, caller: Caller) -> list[str]:
    """Name everyone that a miss is counted against."""
    device = request.device_id
    if device and not caller.is_backend:
        # Anyone can claim any device's id, so a stranger's misses must not reach its owner.
        device = f"{device} at {caller.source}"
    named = {"subject": visible(subject), "device": device, "session": request.session_id}
    return [f"{kind} {name}" for kind, name in named.items() if name]
