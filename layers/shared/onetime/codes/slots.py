"""Decides whether a code may be sent now, and in which lane."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from onetime.abuse.captcha import Clearance
from onetime.abuse.limiter import Hits
from onetime.abuse.message_guard import MessageGuard
from onetime.codes.actions import Action, made_up_reference
from onetime.codes.lanes import CodeLocation, Lane, lane_key
from onetime.codes.state import Code, LaneState, Send
from onetime.codes.store import LEASE_SECONDS, CodeStore, NotAllowedError, Slot, TokenWornOutError
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.components import component
from onetime.core.errors import IdempotencyConflictError, Refusal, RefusedError
from onetime.core.policy import CodeRules
from onetime.storage.items import Item
from onetime.storage.writes import Key


class Repeat(NamedTuple):
    """The request repeats the one that sent this code."""

    lane: Lane
    state: LaneState
    code: Code


class SlotRequest(NamedTuple):
    recipient_id: str
    inbox: str | None
    """None for a phone number."""
    purpose: str
    action: Action
    send: Send
    policy: CodeRules
    caller: Caller
    clearance: Clearance
    items: Mapping[Key, Item]
    """What was read at the start of the request, with its lanes among it."""

    def seen(self, lane: Lane) -> LaneState:
        return LaneState.of(self.items.get(lane_key(self.recipient_id, lane), {}))

    @property
    def lanes(self) -> list[Lane]:
        return lanes_for(self.caller, self.send)


def lanes_for(caller: Caller, send: Send) -> list[Lane]:
    """Name a send's lane, and the one that it falls back to if its recipient token is worn out."""
    if caller.is_backend:
        return ["backend"]
    return ["token", "public"] if send.token else ["public"]


@component
class Slots:
    store: CodeStore
    guard: MessageGuard

    def take(self, request: SlotRequest) -> Slot | Repeat:
        counted: Hits = []
        taken: Slot | Repeat | None = None
        try:
            counted += self.guard.count_ask(request.caller, request.clearance)
            if request.lanes[0] != "public":
                with suppress(TokenWornOutError):
                    taken = self._take_in(request.lanes[0], request)
            if taken is None:
                counted += self.guard.count_inbox(request.inbox, request.clearance)
                taken = self._take_in("public", request)
        except RefusedError as error:
            at_a_limit = error.code in (Refusal.RATE_LIMITED, Refusal.CAPTCHA_REQUIRED)
            taken = self.find_repeat(request) if at_a_limit else None
            if taken is None:
                raise
        if isinstance(taken, Repeat):
            self.guard.refund_ask(counted)
        return taken

    def find_repeat(self, request: SlotRequest) -> Repeat | None:
        for lane in request.lanes if request.send.key else []:
            if repeat := _repeat(lane, self.store.read(request.recipient_id, lane), request.send):
                return repeat
        return None

    def _take_in(self, lane: Lane, request: SlotRequest) -> Slot | Repeat:
        """Raises TokenWornOutError if the request belongs in the public lane."""
        telemetry.bind(lane=lane)
        location = CodeLocation(request.recipient_id, lane, request.purpose)
        send = request.send if lane == "token" else request.send.model_copy(update={"token": None})
        try:
            slot = self.store.take_slot(
                location,
                send,
                request.policy,
                request.seen(lane),
                reference=_likely_reference(request, location, send),
                with_captcha=request.clearance.solved,
            )
        except NotAllowedError as error:
            if repeat := _repeat(lane, error.state, send):
                return repeat
            if isinstance(error, TokenWornOutError):
                raise
            raise _too_soon(error.state, location, request) from None
        if _sent_under_the_key(slot.state, send):  # For another of the backend's purposes.
            self.store.refund(slot)
            raise IdempotencyConflictError
        return slot


def _likely_reference(request: SlotRequest, location: CodeLocation, send: Send) -> str:
    """It is certain only once the code is stored, since the earlier one may be used meanwhile."""
    earlier = request.seen(location.lane).codes.get(location.current)
    if earlier and earlier.is_continued_by(send, location.purpose):
        return earlier.reference
    return request.action.reference or made_up_reference(send.marker)


def has_live_code(state: LaneState, location: CodeLocation, send: Send, policy: CodeRules) -> bool:
    """Say whether an earlier code would still do for what is being asked."""
    code = state.codes.get(location.current)
    if code is None or (code.purpose, code.send.action) != (location.purpose, send.action):
        return False
    return code.condition(policy, send.at) == "live"


def _sent_under_the_key(state: LaneState, send: Send) -> Code | None:
    for code in state.current_codes.values():
        if send.idempotency.has_key(code.send.key) and code.expires_at > send.at:
            return code
    return None


def _repeat(lane: Lane, state: LaneState, send: Send) -> Repeat | None:
    code, lease = _sent_under_the_key(state, send), state.lease
    if code and send.idempotency.repeats(code.send.key, code.send.body):
        return Repeat(lane, state, code)
    if lease and send.idempotency.has_key(lease.key) and lease.at + LEASE_SECONDS > send.at:
        raise IdempotencyConflictError(in_flight=True)
    return None


def _too_soon(state: LaneState, location: CodeLocation, request: SlotRequest) -> RefusedError:
    policy, clearance, now = request.policy, request.clearance, request.send.at
    wait = state.wait_to_send(policy, now, with_captcha=clearance.solved or clearance.could_solve)
    if state.lease and now - state.lease.at >= policy.pause:
        # A send that outlives the pause has probably crashed, and its lease has to run out.
        wait = max(wait, state.lease.at + LEASE_SECONDS - now)
    if not wait and clearance.could_solve:
        return clearance.demand("send_window")
    wait, live = max(1, wait), has_live_code(state, location, request.send, policy)
    return RefusedError(
        Refusal.SEND_LIMIT_EXCEEDED,
        f"A code was sent to this address recently. {'Use it, or ask' if live else 'Ask'} again "
        f"in {wait} seconds.",
        reason="send_window" if wait > policy.pause else "send_pause",
        retry_after=wait,
        code_is_live=live,
    )
