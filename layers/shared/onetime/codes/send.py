"""Send a code: take a slot, deliver, then commit or refund.

The new code is stored only after the provider has taken it. Stored earlier, every send that
fails, and so costs nothing, would hand out a fresh set of guesses.
"""

import secrets
from dataclasses import dataclass

from pydantic import Field

from onetime.abuse.captcha import Clearance
from onetime.abuse.message_guard import MessageGuard
from onetime.codes.lengthening import lengthened
from onetime.codes.state import Code, Delivery, RecipientState, Send
from onetime.codes.store import LEASE_SECONDS, CodeStore, NotAllowedError, Slot
from onetime.codes.verification import Verification
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.errors import IdempotencyConflictError, Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import (
    Address,
    Channel,
    Country,
    MessageRequest,
    Model,
    PublicRequest,
    Purpose,
)
from onetime.core.policy import ChannelPolicy, CodePolicy
from onetime.core.table import new_marker
from onetime.core.telemetry import Metric
from onetime.delivery.composer import Composer
from onetime.delivery.courier import record_sent
from onetime.delivery.history import Handover, pack
from onetime.delivery.messages import Outcome, Receipt, Recipient, Sender
from onetime.delivery.recipients import Recipients

_NOTHING_SENT = Receipt(Outcome.ACCEPTED, reason="test_recipient")


class SendCode(PublicRequest, MessageRequest):
    channel: Channel
    to: Address = Field(description="A phone number or an e-mail address, as the person typed it.")
    purpose: Purpose = "verify"
    country: Country | None = Field(None, description="The country of a national phone number.")


class CodeSent(Model):
    verification_id: str = Field(description="Needed to check the code. Keep it private.")
    to: str = Field(description="The address in its normal form.")
    code_length: int = Field(description="Size the input by this: it grows under attack.")
    expires_in: int
    resend_in: int
    sends_left: int = Field(description="Sends left in the window that need no captcha.")
    attempts_left: int
    delivery: Delivery = Field(description="`unconfirmed`: the provider's answer was lost.")


@dataclass(frozen=True)
class CodeSender:
    store: CodeStore
    recipients: Recipients
    composer: Composer
    sender: Sender
    guard: MessageGuard
    policy: CodePolicy
    root: RootKey
    clock: Clock

    def send(self, request: SendCode, caller: Caller) -> CodeSent:
        telemetry.bind(kind="code", channel=request.channel, purpose=request.purpose)
        self.guard.require_may_ask(caller)
        to = self.recipients.parse(request.channel, request.to, request.country)
        telemetry.bind(**to.log_fields(self.root))
        fixed_code = self._test_code(to)
        if not fixed_code:
            self.recipients.require_allowed(to)
        clearance = self.guard.gate.clearance("send_code", request.captcha_token, caller)
        telemetry.record("challenge_requested")

        slot = self._take_slot(self._identify(request, to, caller), to, caller, clearance)
        if isinstance(slot, CodeSent):
            return slot
        if fixed_code:
            state, code = self._commit(slot, to, request.purpose, fixed_code, _NOTHING_SENT)
            telemetry.record("test_code_issued", verification=code.nonce)
            return self._reply(state, code, to)
        self.guard.count_message(
            to.channel,
            to.address,
            clearance,
            anonymous=not caller.is_backend,
            undo=[slot.refunding()],
        )
        return self._deliver(slot, to, request.purpose, caller)

    def _take_slot(
        self, send: Send, to: Recipient, caller: Caller, clearance: Clearance
    ) -> Slot | CodeSent:
        """Return a slot, or the earlier answer if this request repeats a success."""
        policy, recipient_id = self.policy.of(to.channel), to.id(self.root)
        try:
            asked = self.guard.count_ask(caller, clearance)
        except RefusedError:
            if send.key and (replay := self._replay(self.store.read(recipient_id), send, to)):
                return replay
            raise
        try:
            limit = policy.sends_with_captcha if clearance.solved else policy.sends
            return self.store.take_slot(recipient_id, send, policy, limit)
        except NotAllowedError as error:
            if replay := self._replay(error.state, send, to):
                self.guard.limiter.refund(asked)
                return replay
            raise _too_soon(error.state, policy, send.at, clearance) from None

    def _identify(self, request: SendCode, to: Recipient, caller: Caller) -> Send:
        key = body = None
        if caller.idempotency_key:
            key = self.root.digest("idempotency", caller.idempotency_key, size=12)
            normal = request.model_copy(update={"to": to.address, "country": None})
            body = self.root.digest("request", normal.fingerprint(), size=12)
        return Send(marker=new_marker(), at=self.clock.now(), key=key, body=body)

    def _test_code(self, to: Recipient) -> str | None:
        listed = self.policy.live_test_recipients(self.clock.now())
        return next((recipient.code for recipient in listed if recipient.to == to.address), None)

    def _deliver(self, slot: Slot, to: Recipient, purpose: str, caller: Caller) -> CodeSent:
        lengthening = self.policy.lengthening
        misses = slot.state.recent_misses(lengthening, slot.send.at)
        digits = random_digits(lengthened(slot.policy.digits, misses, lengthening))
        locale = self.composer.texts.choose(caller.locales)
        receipt = self.sender.send(self.composer.code(to, locale, digits, life=slot.policy.life))
        if receipt.outcome is Outcome.REFUSED:
            telemetry.record("delivery_refused", {Metric.UNDELIVERED: 1}, reason=receipt.reason)
            self.store.refund(slot, _history_with(receipt, slot))
            raise RefusedError(
                Refusal.DELIVERY_FAILED,
                "The provider refused the message. An earlier code still works, and you can ask "
                "again at once.",
                reason=f"provider:{receipt.reason}",
            )

        state, code = self._commit(slot, to, purpose, digits, receipt)
        telemetry.bind(verification=code.nonce)
        record_sent(receipt)
        return self._reply(state, code, to)

    def _commit(
        self, slot: Slot, to: Recipient, purpose: str, digits: str, receipt: Receipt
    ) -> tuple[RecipientState, Code]:
        def commit_as(verification: Verification) -> tuple[RecipientState, Code]:
            code = Code(
                nonce=verification.nonce,
                channel=to.channel,
                purpose=purpose,
                answer=verification.digest_of(digits, self.root),
                length=len(digits),
                expires_at=slot.send.at + slot.policy.life,
                send=slot.send,
                delivery="accepted" if receipt.outcome is Outcome.ACCEPTED else "unconfirmed",
            )
            return self.store.commit(slot, code, _history_with(receipt, slot)), code

        live = slot.state.code
        if live and live.purpose == purpose and not live.used and live.expires_at > slot.send.at:
            try:
                return commit_as(Verification(to, purpose, live.nonce))
            except NotAllowedError:
                pass  # The earlier code was used while this one was on its way.
        return commit_as(Verification.start(to, purpose))

    def _replay(self, state: RecipientState, send: Send, to: Recipient) -> CodeSent | None:
        code, lease = state.code, state.lease
        if send.key and code and code.send.key == send.key and code.expires_at > send.at:
            if code.send.body != send.body:
                raise IdempotencyConflictError
            return self._reply(state, code, to)
        if send.key and lease and lease.key == send.key and lease.at + LEASE_SECONDS > send.at:
            raise IdempotencyConflictError(in_flight=True)
        return None

    def _reply(self, state: RecipientState, code: Code, to: Recipient) -> CodeSent:
        """Describe the send as of its own moment, so that a replay is the same answer."""
        policy, sent_at = self.policy.of(to.channel), code.send.at
        then = RecipientState(sends=[at for at in state.sends if at <= sent_at])
        return CodeSent(
            verification_id=Verification(to, code.purpose, code.nonce).id(self.root),
            to=to.address,
            code_length=code.length,
            expires_in=code.expires_at - sent_at,
            resend_in=then.wait_to_send(
                policy, sent_at, with_captcha=self.guard.gate.captcha is not None
            ),
            sends_left=max(0, policy.sends - len(then.sends_in_window(policy, sent_at))),
            attempts_left=policy.guesses,
            delivery=code.delivery,
        )


def _history_with(receipt: Receipt, slot: Slot) -> str:
    return pack(slot.state.history, Handover.of(receipt, "code", slot.send.at))


def _too_soon(
    state: RecipientState, policy: ChannelPolicy, now: int, clearance: Clearance
) -> RefusedError:
    wait = state.wait_to_send(policy, now, with_captcha=clearance.solved or clearance.could_solve)
    if state.lease and now - state.lease.at >= policy.pause:
        # A send that outlives the pause has probably crashed, and its lease has to run out.
        wait = max(wait, state.lease.at + LEASE_SECONDS - now)
    if not wait:
        return clearance.demand("send_window")
    return RefusedError(
        Refusal.SEND_LIMIT_EXCEEDED,
        f"A code was sent to this address recently. Use it, or ask again in {wait} seconds.",
        reason="send_window" if wait > policy.pause else "send_pause",
        retry_after=wait,
    )


def random_digits(length: int) -> str:
    return f"{secrets.randbelow(10**length):0{length}}"
