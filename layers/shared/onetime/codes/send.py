"""Send a code: take a slot, deliver, then commit or refund.

The new code is stored only after the provider has taken it. Stored earlier, every send that
fails, and so costs nothing, would hand out a fresh set of guesses.
"""

import secrets
from dataclasses import dataclass

from pydantic import Field

from onetime.abuse.budgets import Spender
from onetime.abuse.message_guard import MessageGuard
from onetime.addresses.address import Address
from onetime.addresses.inboxes import inbox_of
from onetime.addresses.parsing import AddressParser
from onetime.codes import recipient_tokens
from onetime.codes.lanes import Lane
from onetime.codes.lengthening import lengthened
from onetime.codes.slots import Repeat, SlotRequest, Slots, has_live_code
from onetime.codes.state import Code, Delivery, LaneState, Send
from onetime.codes.store import CodeStore, NotAllowedError, Slot
from onetime.codes.verification import Verification
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.idempotency import Idempotency
from onetime.core.keys import RootKey
from onetime.core.models import Country, MessageRequest, Model, PublicRequest, Purpose, TypedAddress
from onetime.core.policy import CodePolicy
from onetime.core.telemetry import Metric
from onetime.delivery.dispatcher import Dispatcher, record_sent
from onetime.delivery.history import Handover, pack
from onetime.delivery.routes import Routes
from onetime.providers.port import Outcome, Receipt
from onetime.storage.table import new_marker
from onetime.wording.composer import Composer

_NOTHING_SENT = Receipt(Outcome.ACCEPTED, reason="test_recipient")
_SPENDERS = {"public": Spender.PUBLIC, "token": Spender.OWNER, "backend": Spender.BACKEND}


class SendCode(PublicRequest, MessageRequest):
    channel: Channel
    to: TypedAddress = Field(
        description="A phone number or an e-mail address, as the person typed it."
    )
    purpose: Purpose = "verify"
    country: Country | None = Field(None, description="The country of a national phone number.")
    recipient_token: str | None = Field(
        None, repr=False, description="From this address's last check. A bad one counts as none."
    )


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
    slots: Slots
    addresses: AddressParser
    routes: Routes
    composer: Composer
    dispatcher: Dispatcher
    guard: MessageGuard
    policy: CodePolicy
    root: RootKey
    clock: Clock

    def send(self, request: SendCode, caller: Caller) -> CodeSent:
        telemetry.bind(kind="code", channel=request.channel, purpose=request.purpose)
        self.guard.require_may_ask(caller)
        to = self.addresses.parse(request.channel.address_kind, request.to, request.country)
        telemetry.bind(**to.log_fields(self.root))
        fixed_code = self._test_code(to)
        if not fixed_code:
            self.routes.require_allowed(request.channel, to.country)
        clearance = self.guard.clearance("send_code", request.captcha_token, caller)
        telemetry.record("challenge_requested")

        send, policy = self._identify(request, to, caller), self.policy.of(to.kind)
        inbox = None if to.is_phone else inbox_of(to.value)
        slot = self.slots.take(
            SlotRequest(to.id(self.root), inbox, request.purpose, send, policy, caller, clearance)
        )
        if isinstance(slot, Repeat):
            return self._reply(slot.code, to, slot.lane, slot.code.sends or slot.state.sends)
        lane = slot.location.lane
        if fixed_code:
            code = self._commit(slot, request.channel, to, fixed_code, _NOTHING_SENT)
            telemetry.record("test_code_issued", verification=code.nonce)
        else:
            self.guard.count_code(
                request.channel, to, _SPENDERS[lane], clearance, undo=slot.refunding()
            )
            code = self._deliver(slot, request.channel, to, caller)
        return self._reply(code, to, lane, slot.window)

    def _identify(self, request: SendCode, to: Address, caller: Caller) -> Send:
        normal = request.model_copy(update={"to": to.value, "country": None})
        now, retry = self.clock.now(), Idempotency.of(caller, self.root, normal, size=12)
        token = recipient_tokens.serial_of(
            request.recipient_token, to.id(self.root), self.root, self.policy.recipient_token, now
        )
        return Send(marker=new_marker(), at=now, key=retry.key, body=retry.body, token=token)

    def _test_code(self, to: Address) -> str | None:
        listed = self.policy.live_test_recipients(self.clock.now())
        return next((recipient.code for recipient in listed if recipient.to == to.value), None)

    def _deliver(self, slot: Slot, channel: Channel, to: Address, caller: Caller) -> Code:
        lengthening, now = self.policy.lengthening, slot.send.at
        misses = slot.state.possible_misses(slot.location, slot.policy, lengthening, now)
        digits = random_digits(lengthened(slot.policy.digits, misses, lengthening))
        message = self.composer.code(channel, to, caller.locales, digits, life=slot.policy.life)
        receipt = self.dispatcher.send(message)
        if receipt.outcome is Outcome.REFUSED:
            telemetry.record("delivery_refused", {Metric.UNDELIVERED: 1}, reason=receipt.reason)
            self.store.refund(slot, _history_with(receipt, slot))
            live = has_live_code(slot.state, slot.location, slot.policy, now)
            raise RefusedError(
                Refusal.DELIVERY_FAILED,
                "The provider refused the message. You can ask again at once"
                + (", and the earlier code still works." if live else "."),
                reason=f"provider:{receipt.reason}",
                code_is_live=live,
            )

        code = self._commit(slot, channel, to, digits, receipt)
        telemetry.bind(verification=code.nonce)
        record_sent(receipt)
        return code

    def _commit(
        self, slot: Slot, channel: Channel, to: Address, digits: str, receipt: Receipt
    ) -> Code:
        lane, purpose = slot.location.lane, slot.location.purpose

        def commit_as(verification: Verification) -> Code:
            code = Code(
                nonce=verification.nonce,
                channel=channel,
                purpose=purpose,
                answer=verification.digest_of(digits, self.root),
                length=len(digits),
                expires_at=slot.send.at + slot.policy.life,
                send=slot.send,
                sends=slot.window if lane == "backend" else None,
                delivery="accepted" if receipt.outcome is Outcome.ACCEPTED else "unconfirmed",
            )
            self.store.commit(slot, code, _history_with(receipt, slot))
            return code

        if earlier := _continued_by(slot):
            try:
                return commit_as(Verification(to, purpose, earlier.nonce, lane))
            except NotAllowedError:
                pass  # The earlier code was used while this one was on its way.
        return commit_as(Verification.start(to, purpose, lane))

    def _reply(self, code: Code, to: Address, lane: Lane, sends: list[int]) -> CodeSent:
        """Describe the send as of its own moment, so that a replay is the same answer."""
        policy, sent_at = self.policy.of(to.kind), code.send.at
        then = LaneState(sends=[at for at in sends if at <= sent_at])
        return CodeSent(
            verification_id=Verification(to, code.purpose, code.nonce, lane).id(self.root),
            to=to.value,
            code_length=code.length,
            expires_in=code.expires_at - sent_at,
            resend_in=then.wait_to_send(policy, sent_at, with_captcha=self.guard.has_captcha),
            sends_left=max(0, policy.sends - len(then.counted_sends(policy, sent_at))),
            attempts_left=policy.guesses,
            delivery=code.delivery,
        )


def _continued_by(slot: Slot) -> Code | None:
    """Return the code whose verification a resend continues.

    A newer recipient token starts afresh: whoever holds the older one knows the earlier id, and
    could use up the new code's guesses with it.
    """
    code = slot.earlier_code
    if code is None or code.used or code.expires_at <= slot.send.at:
        return None
    same_asker = (code.purpose, code.send.token) == (slot.location.purpose, slot.send.token)
    return code if same_asker else None


def _history_with(receipt: Receipt, slot: Slot) -> str:
    return pack(slot.state.history, Handover.of(receipt, "code", slot.send.at))


def random_digits(length: int) -> str:
    return f"{secrets.randbelow(10**length):0{length}}"
