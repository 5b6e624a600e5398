"""Send a code: decide whether one may go, take a slot, and count it against the limits."""

from typing import NamedTuple

from pydantic import Field

from onetime.abuse.blocks import BLOCKS_KEY, BlockList
from onetime.abuse.captcha import Clearance
from onetime.abuse.message_guard import MessageGuard
from onetime.abuse.spenders import Spender
from onetime.addresses.address import Address
from onetime.addresses.inboxes import inbox_of
from onetime.addresses.parsing import AddressParser
from onetime.codes import recipient_tokens
from onetime.codes.actions import About, Action, Reference
from onetime.codes.deliver import CodeDelivery
from onetime.codes.lanes import lane_key
from onetime.codes.slots import Repeat, SlotRequest, Slots, lanes_for
from onetime.codes.state import Code, Delivery, LaneState, Send
from onetime.codes.store import CodeStore, Slot
from onetime.codes.verification import Verification
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.core.idempotency import Idempotency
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
from onetime.core.policy import CodePolicy
from onetime.delivery.counts import Count
from onetime.delivery.destinations import BlockedError, Destinations
from onetime.delivery.opt_outs import opt_out_key
from onetime.delivery.pumping import Charge, CodeToCharge, PumpingGuard
from onetime.storage.table import Table, new_marker

_SPENDERS = {"public": Spender.PUBLIC, "token": Spender.OWNER, "backend": Spender.BACKEND}
# A provider's refusal is counted with that provider, from the lane's history.
_COUNTED_REFUSALS = (
    Refusal.CAPTCHA_REQUIRED,
    Refusal.DESTINATION_NOT_ALLOWED,
    Refusal.RATE_LIMITED,
    Refusal.SEND_LIMIT_EXCEEDED,
)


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
    to: str = Field(description="The address in its normal form.")
    reference: str = Field(description="Yours, or a made-up one. Events name it; it is no secret.")
    code_length: int = Field(description="Size the input by this: it grows under attack.")
    expires_in: int
    resend_in: int
    sends_left: int = Field(description="Sends left in the window that need no captcha.")
    attempts_left: int
    delivery: Delivery = Field(description="`unconfirmed`: the provider's answer was lost.")
    other_channels: list[Channel] = Field(description="Those that reach this address too.")


class Issued(NamedTuple):
    verification: Verification
    code: Code
    state: LaneState
    other_channels: list[Channel]


@component
class CodeSender:
    store: CodeStore
    slots: Slots
    addresses: AddressParser
    destinations: Destinations
    guard: MessageGuard
    pumping: PumpingGuard
    delivery: CodeDelivery
    table: Table
    policy: CodePolicy
    root: RootKey
    clock: Clock

    def send(self, request: SendCode, caller: Caller) -> CodeSent:
        return self._reply(self.issue(request, Action(request.reference, request.about), caller))

    def issue(self, request: SendCode, action: Action, caller: Caller) -> Issued:
        started_at = self.clock.now()
        telemetry.bind(kind="code", channel=request.channel, purpose=request.purpose)
        self.guard.require_may_ask(caller)
        for field in () if caller.is_backend else ("trusted", "reference", "about"):
            if getattr(request, field):
                detail = f"`{field}` needs an API key. Leave it out, or send through your backend."
                raise RefusedError(Refusal.INVALID_REQUEST, detail)
        to = self.addresses.for_channel(request.channel, request.to, request.country)
        telemetry.bind(**to.log_fields(self.root))
        try:
            return self._send(request, action, to, caller, started_at)
        except RefusedError as error:
            if error.code in _COUNTED_REFUSALS:
                self._count_refusal(request.channel, to, error)
            raise

    def _send(
        self, request: SendCode, action: Action, to: Address, caller: Caller, started_at: int
    ) -> Issued:
        channel, fixed_code = request.channel, self._test_code(to)
        if not fixed_code:
            self.destinations.require_routed(channel, to)
        clearance = self.guard.clearance("send_code", request.captcha_token, caller)
        telemetry.record("challenge_requested")

        asking = self._read(request, action, to, caller, clearance)
        blocks = BlockList.model_validate(asking.items[BLOCKS_KEY])
        others = self.destinations.other_channels(channel, to, blocks)
        in_the_way = [] if fixed_code else blocks.covering(channel, to, asking.send.at)
        # A repeat still gets its answer, since its code left before the block came.
        slot = self.slots.find_repeat(asking) if in_the_way else self.slots.take(asking)
        if slot is None:
            raise BlockedError(in_the_way, others)
        if isinstance(slot, Repeat):
            lane, state, code = slot
        elif fixed_code:
            lane = slot.location.lane
            code, state = self.delivery.pretend(slot, channel, to, fixed_code)
        else:
            lane, charge = slot.location.lane, self._charge(request, to, slot, asking, blocks)
            opt_out = asking.items.get(opt_out_key(slot.location.recipient_id), {})
            code, state = self.delivery.deliver(
                slot, channel, to, caller, charge, started_at=started_at, opt_out=opt_out
            )
        return Issued(Verification(to, code.purpose, code.nonce, lane), code, state, others)

    def _read(
        self, request: SendCode, action: Action, to: Address, caller: Caller, clearance: Clearance
    ) -> SlotRequest:
        """Read the blocks, the allowances, the lanes and any opt-out, all in one call."""
        recipient_id, now = to.id(self.root), self.clock.now()
        normal = request.model_copy(update={"to": to.value, "country": None})
        retry = Idempotency.of(caller, self.root, normal, size=12)
        token = recipient_tokens.serial_of(
            request.recipient_token, recipient_id, self.root, self.policy.recipient_token, now
        )
        send = Send(
            marker=new_marker(),
            at=now,
            key=retry.key,
            body=retry.body,
            token=token,
            action=action.sealed(self.root),
        )
        keys = [lane_key(recipient_id, lane) for lane in lanes_for(caller, send)]
        if to.is_phone and len(self.destinations.routes.to(request.channel, to.country)) > 1:
            keys.append(opt_out_key(recipient_id))
        return SlotRequest(
            recipient_id=recipient_id,
            inbox=None if to.is_phone else inbox_of(to.value),
            purpose=request.purpose,
            action=action,
            send=send,
            policy=self.policy.of(to.kind),
            caller=caller,
            clearance=clearance,
            items=self.table.get_all([BLOCKS_KEY, *keys, *self.pumping.keys_for(to, now)]),
        )

    def _charge(
        self, request: SendCode, to: Address, slot: Slot, asking: SlotRequest, blocks: BlockList
    ) -> Charge:
        code = CodeToCharge(
            channel=request.channel,
            to=to,
            spender=_SPENDERS[slot.location.lane],
            is_trusted=request.trusted,
            clearance=asking.clearance,
            items=asking.items,
            now=slot.send.at,
        )
        try:
            return self.pumping.charge(code)
        except RefusedError as error:
            self.store.refund(slot)
            # These limits hold for every channel to a phone, so only e-mail is another way.
            if to.is_phone and error.code is Refusal.RATE_LIMITED:
                others = self.destinations.other_channels(request.channel, None, blocks)
                error.fields["other_channels"] = others
            raise

    def _count_refusal(self, channel: Channel, to: Address, error: RefusedError) -> None:
        now = self.clock.now()
        count = Count(
            what="refused", at=now, channel=channel, country=to.country, reason=error.reason
        )
        try:
            self.table.put(count.recording(now))
        except UnavailableError as outage:  # The refusal is the better answer.
            telemetry.record_fault(outage)

    def _test_code(self, to: Address) -> str | None:
        listed = self.policy.live_test_recipients(self.clock.now())
        return next((recipient.code for recipient in listed if recipient.to == to.value), None)

    def _reply(self, issued: Issued) -> CodeSent:
        """Describe the send as of its own moment, so that a replay is the same answer."""
        code, to = issued.code, issued.verification.to
        policy, sent_at = self.policy.of(to.kind), code.send.at
        then = LaneState(sends=[at for at in code.sends or issued.state.sends if at <= sent_at])
        return CodeSent(
            verification_id=issued.verification.id(self.root),
            to=to.value,
            reference=code.reference,
            code_length=code.length,
            expires_in=code.expires_at - sent_at,
            resend_in=then.wait_to_send(policy, sent_at, with_captcha=self.guard.has_captcha),
            sends_left=max(0, policy.sends - len(then.counted_sends(policy, sent_at))),
            attempts_left=policy.guesses,
            delivery=code.delivery,
            other_channels=issued.other_channels,
        )
