"""Send a code: choose its lane, take a place in that lane's window, and store it once it has left.

The new code is stored only after a provider has taken it. Stored earlier, every send that fails,
and so costs nothing, would hand out a fresh set of guesses.
"""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from pydantic import Field

from onetime.abuse.budgets import Spender
from onetime.abuse.captcha import CaptchaStatus, CaptchaVerifier
from onetime.abuse.send_limits import SPENDER_OF_LANE, Ask
from onetime.addresses.address import Address
from onetime.addresses.parsing import AddressParser, warm_up_emails, warm_up_phones
from onetime.codes.state import (
    LOG_IN,
    Code,
    CodeLocation,
    Delivery,
    Lane,
    LaneState,
    Send,
    generation_key,
    lengthened,
    made_up_reference,
)
from onetime.codes.status import status_token
from onetime.codes.store import LEASE_SECONDS, CodeStore, NotAllowedError, Slot
from onetime.codes.verification import (
    About,
    Action,
    Reference,
    Verification,
    digest_by_address,
    serial_of,
)
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import HOUR, Clock
from onetime.core.errors import IdempotencyConflictError, Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import (
    Country,
    MessageRequest,
    Model,
    PublicRequest,
    Purpose,
    TypedAddress,
    is_none,
)
from onetime.core.policy import CodePolicy, CodeRules, Limit
from onetime.core.settings import Settings
from onetime.core.telemetry import Metric
from onetime.delivery.admission import Admission
from onetime.delivery.destinations import BlockedError, Controls
from onetime.delivery.history import SendAttempt, pack, unpack
from onetime.delivery.sender import Dispatch, Plan, Sender
from onetime.providers.port import OPTED_OUT, UNSUPPORTED_CHARACTERS, USED_UP, Outcome
from onetime.storage.counters import Items
from onetime.storage.replays import Idempotency
from onetime.storage.table import new_marker
from onetime.storage.writes import Write
from onetime.wording.brands import Brands
from onetime.wording.composer import Composer

_CAPTCHA_DOWN = "captcha_down"
_CAPTCHA_BACK_IN = 10  # A guess. The wait for the window would outlast most outages.


class SendCode(PublicRequest, MessageRequest):
    channel: Channel
    to: TypedAddress = Field(
        description="A phone number or an e-mail address, as the person typed it."
    )
    purpose: Purpose = "verify"
    country: Country | None = Field(None, description="The country of a national phone number.")
    recipient_token: str | None = Field(
        None,
        repr=False,
        description="From this address's last check. A bad one counts as none, and so does any "
        "with an API key: send `trusted` instead.",
    )
    trusted: bool = Field(
        False, description="With an API key: you know this user, so no allowance applies."
    )
    reference: Reference | None = Field(
        None,
        exclude_if=is_none,
        description="With an API key: your own id for the action. The proof is good for no other.",
    )
    about: About | None = Field(
        None,
        exclude_if=is_none,
        description="With an API key: a line that the message shows, such as what is being paid.",
    )


class CodeSent(Model):
    verification_id: str = Field(description="Needed to check the code. Keep it private.")
    status_token: str = Field(description="For asking whether this message has failed.")
    to: str = Field(description="The address in its normal form.")
    reference: str = Field(description="Yours, or a made-up one. Events name it; it is no secret.")
    code_length: int = Field(description="Size the input by this: it grows under attack.")
    expires_in: int
    resend_in: int
    other_channel_in: int | None = Field(
        description="Until one of `other_channels` can be asked for. It may be before `resend_in`."
    )
    sends_left: int = Field(description="Sends left in the window that need no captcha.")
    attempts_left: int
    delivery: Delivery = Field(description="`unconfirmed`: the provider's answer was lost.")
    other_channels: list[Channel] = Field(description="Those that reach this address too.")


class Issued(NamedTuple):
    verification: Verification
    code: Code
    state: LaneState
    other_channels: list[Channel]


class _AlreadyIssuedError(Exception):
    """The request repeats one that has sent its code."""

    def __init__(self, issued: Issued) -> None:
        self.issued = issued


@dataclass(frozen=True)
class CodeSender:
    sender: Sender
    admission: Admission
    store: CodeStore
    addresses: AddressParser
    brands: Brands
    captchas: CaptchaVerifier
    policy: CodePolicy
    root: RootKey
    clock: Clock

    def send(self, request: SendCode, caller: Caller) -> CodeSent:
        issued = self.issue(request, Action(request.reference, request.about), caller)
        return self._reply(issued, has_about=bool(request.about))

    def issue(self, request: SendCode, action: Action, caller: Caller) -> Issued:
        telemetry.bind(kind="code", channel=request.channel, purpose=request.purpose)
        self.sender.limits.require_may_ask(caller)
        for name in () if caller.is_backend else ("trusted", "reference", "about"):
            if getattr(request, name):
                detail = f"`{name}` needs an API key. Leave it out, or send through your backend."
                raise RefusedError(Refusal.INVALID_REQUEST, detail)
        with self.admission.noting_a_landline("send_code", caller):
            to = self.addresses.for_channel(request.channel, request.to, request.country)
        telemetry.bind(**to.log_fields(self.root))
        outgoing = _OutgoingCode(self, request, action, to, caller)
        telemetry.record("challenge_requested")
        try:
            return self.sender.send(outgoing)
        except _AlreadyIssuedError as repeat:
            return repeat.issued

    def _reply(self, issued: Issued, *, has_about: bool) -> CodeSent:
        """Describe the send as of its own moment, so that a replay is the same answer."""
        code, to = issued.code, issued.verification.to
        policy, sent_at = self.policy.of(to.kind), code.send.at
        sends = [at for at in code.sends or issued.state.sends if at <= sent_at]
        then = LaneState(sends=sends, history=issued.state.history)
        has_captcha = self.captchas.provider is not None
        wait_for = partial(_wait_for, then, policy, sent_at, with_captcha=has_captcha)
        return CodeSent(
            verification_id=issued.verification.id(self.root),
            status_token=status_token(issued.verification, code, self.root, has_about=has_about),
            to=to.value,
            reference=code.reference,
            code_length=code.length,
            expires_in=code.expires_at - sent_at,
            resend_in=wait_for(code.channel),
            other_channel_in=min(map(wait_for, issued.other_channels), default=None),
            sends_left=max(0, policy.sends - len(then.counted_sends(policy, sent_at))),
            attempts_left=policy.guesses,
            delivery=code.delivery,
            other_channels=issued.other_channels,
        )


class _OutgoingCode:
    """One request for a code, on its way through `Sender.send`."""

    is_awaited = True

    def __init__(
        self, flow: CodeSender, request: SendCode, action: Action, to: Address, caller: Caller
    ) -> None:
        self._flow, self._request, self._action = flow, request, action
        self._to, self._caller = to, caller
        self._policy = flow.policy.of(to.kind)
        recipient_id, now = to.id(flow.root), flow.clock.now()
        normal = request.but(to=to.value, country=None)
        retry = Idempotency.of(caller, flow.root, normal, size=12)
        token = serial_of(
            request.recipient_token, recipient_id, flow.root, flow.policy.recipient_token, now
        )
        self._send = Send(
            marker=new_marker(),
            at=now,
            key=retry.key,
            body=retry.body,
            token=token,
            action=action.sealed(flow.root),
            brand=caller.brand,
        )
        # A send whose recipient token is used up or replaced falls back to the public lane.
        lanes: list[Lane] = ["token", "public"] if token else ["public"]
        lanes = ["backend"] if caller.is_backend else lanes
        self._locations = [CodeLocation(recipient_id, lane, request.purpose) for lane in lanes]
        self.keys = [location.key for location in self._locations]
        self._generation = generation_key(recipient_id)
        self.keys += [self._generation] if request.purpose == LOG_IN else []

        listed = flow.policy.live_test_recipients(now)
        self._fixed_code = next((test.code for test in listed if test.to == to.value), None)
        self.is_for_a_test_recipient = self._fixed_code is not None
        self.ask = Ask(
            request.channel,
            to,
            self._spender(lanes[0]),
            now,
            captcha=flow.captchas.verify("send_code", request.captcha_token, caller),
            source=caller.source,
            inbox=None if to.is_phone or caller.is_backend else to.inbox,
            is_code=True,
        )

    def recognise(self, controls: Controls, items: Items) -> None:
        self._controls = controls
        for location in self._locations:
            state = LaneState.of(items[location.key])
            # A retry gets its first answer, even if a limit or a block would refuse a new send.
            if code := _sent_under_the_key(state, self._send):
                raise _AlreadyIssuedError(self._issued(location.lane, code, state))
            token, most = self._send.token, self._flow.policy.recipient_token.sends
            if location.lane != "token" or (token and state.takes_token(token, most)):
                break
        telemetry.bind(lane=location.lane)
        token = self._send.token if location.lane == "token" else None
        generation = items.get(self._generation, {}).get("version")
        send = self._send.but(token=token, generation=generation)
        self._slot = Slot(location, send, state, self._policy)
        self.ask = replace(
            self.ask,
            spender=self._spender(location.lane),
            inbox=self._to.inbox if location.lane == "public" and not self._to.is_phone else None,
            is_repeat=state.awaits_a_confirmation(send.at),
            tried_at=[attempt.at for attempt in unpack(state.history)],
        )

    def plan(self) -> Plan:
        self._require_a_place_for_about()
        self._require_room()
        slot, flow, channel = self._slot, self._flow, self._request.channel
        memory = flow.policy.lengthening
        misses = slot.state.possible_misses(slot.location, self._policy, memory, slot.send.at)
        message = Composer(flow.brands[slot.send.brand]).code(
            channel,
            self._to,
            self._caller.locales,
            self._fixed_code or random_digits(lengthened(self._policy.digits, misses, memory)),
            life=self._policy.life,
            about=self._action.about or "",
        )
        message = replace(message, public_url=self._caller.public_url)
        # The reference is provisional: the earlier code may be used before the new one is stored.
        continued = self._continued_code()
        reference = continued.reference if continued else self._action.reference
        taking = flow.store.taking(slot, reference or made_up_reference(slot.send.marker))
        return Plan(message, [taking], after=_provider_that_may_have_failed(slot, channel))

    def turned_away(self, refusal: RefusedError, controls: Controls, items: Items) -> None:
        holds_for_mail_too = refusal.reason == Limit.MESSAGES_PER_SOURCE
        if self._to.is_phone and refusal.code is Refusal.RATE_LIMITED and not holds_for_mail_too:
            # These limits cover every channel to a phone, so only e-mail is left to offer.
            refusal.fields["other_channels"] = self._other_channels(None)
        elif isinstance(refusal, BlockedError):
            refusal.offer(self._other_channels(self._to))
        about = [self._slot.location.recipient_id]
        self._flow.admission.turn_away("send_code", about, refusal, self.ask, controls, items)

    def releasing(self, refused: Dispatch | None) -> Sequence[Write]:
        return [
            self._slot.refunding(self._history_with(self._attempts(refused)) if refused else None)
        ]

    def commit(self, dispatch: Dispatch) -> Issued:
        if dispatch.receipt.outcome is Outcome.REFUSED:
            reason = dispatch.receipt.reason
            telemetry.record("delivery_refused", {Metric.UNDELIVERED: 1}, reason=reason)
            others = self._other_channels(self._to)
            raise _delivery_failed(dispatch, others, live=self._has_a_live_code())
        lane, purpose = self._slot.location.lane, self._request.purpose
        if earlier := self._continued_code():
            with suppress(NotAllowedError):  # The earlier code was used or ended during the send.
                continued = Verification(self._to, purpose, earlier.nonce, lane)
                return self._store(dispatch, continued, earlier.reference)
        started = Verification.start(self._to, purpose, lane)
        return self._store(dispatch, started, self._action.reference)

    def _store(
        self, dispatch: Dispatch, verification: Verification, reference: str | None
    ) -> Issued:
        slot, root, limits = self._slot, self._flow.root, self._flow.sender.limits
        digits, is_backends = dispatch.message.code, slot.location.lane == "backend"
        earns = bool(limits.allowances_for(self.ask)) and not self.is_for_a_test_recipient
        code = Code(
            nonce=verification.nonce,
            channel=self._request.channel,
            purpose=verification.purpose,
            answer=verification.digest_of(digits, root),
            answer_by_address=digest_by_address(slot.location, digits, root)
            if is_backends
            else None,
            inherited_reference=reference,
            length=len(digits),
            expires_at=slot.send.at + self._policy.life,
            send=slot.send,
            sends=slot.window if is_backends else None,
            delivery="accepted" if dispatch.receipt.outcome is Outcome.ACCEPTED else "unconfirmed",
            country=self._to.country or None,
            provider=dispatch.provider,
            range_id=limits.range_id(self._to) if earns else None,
            place_at_source=limits.place_at_source(self.ask),
        )
        attempts = self._attempts(dispatch, {"reference": code.reference})
        history = self._history_with(attempts)
        tracking = dispatch.tracking(slot.location.recipient_id, attempts)
        self._flow.store.commit(slot, code, history, *tracking)
        telemetry.bind(verification=code.nonce)
        if self.is_for_a_test_recipient:
            telemetry.record("test_code_issued")
        state = slot.state.but(sends=slot.window, history=history)
        return self._issued(slot.location.lane, code, state)

    def _require_a_place_for_about(self) -> None:
        channel = self._request.channel
        routes = self._flow.sender.destinations.routes.to(channel, self._to.country)
        if self._action.about and routes and not any(r.can_show_about(channel) for r in routes):
            detail = (
                f"The template for `{channel}` cannot show what the code is for. "
                "Use another channel, or leave that out."
            )
            raise RefusedError(Refusal.INVALID_REQUEST, detail, reason="template_lacks_about")

    def _require_room(self) -> None:
        """Refuse a send that comes too soon after the lane's last, or finds its window full."""
        state, now, captcha = self._slot.state, self._send.at, self.ask.captcha
        wait_for = partial(_wait_for, state, self._policy, now)
        channel, may_solve = self._request.channel, captcha.solved or captcha.could_solve
        busy_for = state.lease.at + LEASE_SECONDS - now if state.lease else 0
        if busy_for <= 0 and not wait_for(channel, with_captcha=captcha.solved):
            return
        wait = wait_for(channel, with_captcha=may_solve)
        if state.lease and now - state.lease.at >= self._policy.pause:
            # A send that outlives the pause has probably crashed, and its lease has to run out.
            wait = max(wait, busy_for)
        if not wait and captcha.could_solve:
            raise captcha.demand("send_window")
        wait, live = max(1, wait), self._has_a_live_code()
        reason = "send_window" if wait > self._policy.pause else "send_pause"
        why = f"A code was sent to this address recently. {'Use it, or ask' if live else 'Ask'}"
        if captcha.status is CaptchaStatus.OUTAGE and not wait_for(channel, with_captcha=True):
            wait, reason = min(wait, _CAPTCHA_BACK_IN), _CAPTCHA_DOWN
            why = "This send needs a captcha, which gave no verdict. Ask"
        others = self._other_channels(self._to) if busy_for <= 0 else []
        refusal = RefusedError(
            Refusal.SEND_LIMIT_EXCEEDED,
            f"{why} again in {wait} seconds.",
            reason=reason,
            retry_after=wait,
            code_is_live=live,
            other_channels=[c for c in others if not wait_for(c, with_captcha=may_solve)],
        )
        raise refusal.showing(reason) if reason == _CAPTCHA_DOWN else refusal

    def _spender(self, lane: Lane) -> Spender:
        return Spender.TRUSTED if self._request.trusted else SPENDER_OF_LANE[lane]

    def _continued_code(self) -> Code | None:
        earlier, send = self._slot.earlier_code, self._slot.send
        return earlier if earlier and earlier.is_continued_by(send, self._request.purpose) else None

    def _has_a_live_code(self) -> bool:
        """Say whether an earlier code for the same purpose and action can still be used."""
        code, send = self._slot.earlier_code, self._slot.send
        if code is None or (code.purpose, code.send.action) != (self._request.purpose, send.action):
            return False
        return code.condition(self._policy, send.at) == "live"

    def _attempts(
        self, dispatch: Dispatch, about: Mapping[str, str] | None = None
    ) -> list[SendAttempt]:
        attempts = dispatch.send_attempts("code", self._send.at, about)
        return [attempt.but(marker=self._send.marker) for attempt in attempts]

    def _history_with(self, attempts: Sequence[SendAttempt]) -> str:
        return pack(self._slot.state.history, attempts)

    def _other_channels(self, to: Address | None) -> list[Channel]:
        return self._flow.sender.destinations.other_channels(
            self._request.channel, to, self._controls, with_about=bool(self._action.about)
        )

    def _issued(self, lane: Lane, code: Code, state: LaneState) -> Issued:
        verification = Verification(self._to, code.purpose, code.nonce, lane)
        return Issued(verification, code, state, self._other_channels(self._to))


def _wait_for(
    state: LaneState, policy: CodeRules, now: int, channel: Channel, *, with_captcha: bool
) -> int:
    """Count the seconds until the next send. A full window allows one more on a new channel."""
    counted = state.counted_sends(policy, now)
    sent = (
        a for a in unpack(state.history) if a.at in counted and a.outcome is not Outcome.REFUSED
    )
    tried = {attempt.channel for attempt in sent} - {None}
    is_new = bool(tried) and channel not in tried
    return state.wait_to_send(policy, now, with_captcha=with_captcha, by_a_new_channel=is_new)


def _sent_under_the_key(state: LaneState, send: Send) -> Code | None:
    """Return the code that an earlier run of this request sent, if any.

    Raises:
        IdempotencyConflictError: The key came with another body, or the first run is unfinished.
    """
    retry, lease = send.idempotency, state.lease
    for code in state.codes.values():  # A late retry must not replace the code of a resend.
        if code.expires_at > send.at and retry.repeats(code.send.key, code.send.body):
            return code
    if lease and retry.has_key(lease.key) and lease.at + LEASE_SECONDS > send.at:
        raise IdempotencyConflictError(in_flight=True)
    return None


def _provider_that_may_have_failed(slot: Slot, channel: Channel) -> str | None:
    """Name the provider of a recent code on this channel that was never entered, so may be lost."""
    for code in (slot.earlier_code, slot.state.codes.get(slot.location.previous)):
        if code is None or code.guesses or code.expires_at + HOUR <= slot.send.at:
            break
        if code.channel is channel:
            return code.provider
    return None


def _delivery_failed(dispatch: Dispatch, others: list[Channel], *, live: bool) -> RefusedError:
    reason = dispatch.receipt.reason
    detail = "The provider refused the message. You can ask again at once"
    if reason == OPTED_OUT:
        detail = "This number has opted out of these messages. Opt in again, or use another channel"
    elif reason in USED_UP:
        detail = "The provider takes no more for now. Use another channel, or ask again later"
    elif reason == UNSUPPORTED_CHARACTERS:
        detail = "The provider cannot carry this text. Simplify any `about`, or use another channel"
    elif dispatch.throttling:
        detail = "The provider is over its rate. Ask again in a moment"
    detail += ". The earlier code still works." if live else "."
    fields = {"code_is_live": live, "other_channels": others}
    failed = RefusedError(Refusal.DELIVERY_FAILED, detail, reason=f"provider:{reason}", **fields)
    return failed.showing(OPTED_OUT) if reason == OPTED_OUT else failed


def random_digits(length: int) -> str:
    return f"{secrets.randbelow(10**length):0{length}}"


def warm_up_sending(sender: Sender, stack: Settings) -> None:
    """Warm up SMS, or mail if the stack sends no SMS. Doing both would slow every cold start."""
    if stack.first_country:
        warm_up_phones(stack)
        sender.warm_up(Channel.SMS, stack.first_country)
    else:
        warm_up_emails()
        sender.warm_up(Channel.EMAIL, "")
