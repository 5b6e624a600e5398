"""Deliver a code for a slot, and then store the code or give the slot back.

The new code is stored only after a provider has taken it. Stored earlier, every send that fails,
and so costs nothing, would hand out a fresh set of guesses.
"""

import secrets
from collections.abc import Mapping

from onetime.addresses.address import Address
from onetime.codes.actions import Action
from onetime.codes.lengthening import lengthened
from onetime.codes.slots import has_live_code
from onetime.codes.state import Code, CodeInLane
from onetime.codes.store import CodeStore, NotAllowedError, Slot
from onetime.codes.verification import Verification, digest_by_address
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import HOUR
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.policy import LengtheningPolicy
from onetime.core.telemetry import Metric
from onetime.delivery.dispatcher import Dispatch, Dispatcher, record_sent
from onetime.delivery.history import pack
from onetime.delivery.opt_outs import provider_of_opt_out
from onetime.delivery.pumping import Charge, PumpingGuard
from onetime.providers.port import OPTED_OUT, Outcome, Receipt
from onetime.storage.items import Item
from onetime.wording.composer import Composer
from onetime.wording.message import Message

_NOTHING_SENT = Receipt(Outcome.ACCEPTED, reason="test_recipient")


@component
class CodeDelivery:
    store: CodeStore
    composer: Composer
    dispatcher: Dispatcher
    pumping: PumpingGuard
    lengthening: LengtheningPolicy
    root: RootKey

    def deliver(
        self,
        slot: Slot,
        channel: Channel,
        to: Address,
        caller: Caller,
        charge: Charge,
        *,
        started_at: int,
        opt_out: Item,
    ) -> CodeInLane:
        now, action = slot.send.at, Action.unsealed(slot.send.action, self.root)
        misses = slot.state.possible_misses(slot.location, slot.policy, self.lengthening, now)
        digits = random_digits(lengthened(slot.policy.digits, misses, self.lengthening))
        message = self.composer.code(
            channel, to, caller.locales, digits, life=slot.policy.life, about=action.about or ""
        )
        after = _provider_that_may_have_failed(slot, channel)
        only = provider_of_opt_out(opt_out, now)
        dispatch = self.dispatcher.send(message, started_at=started_at, after=after, only=only)
        if dispatch.receipt.outcome is Outcome.REFUSED:
            reason = dispatch.receipt.reason
            telemetry.record("delivery_refused", {Metric.UNDELIVERED: 1}, reason=reason)
            self.store.refund(slot, _history_with(dispatch, slot))
            self.pumping.refund(charge)
            raise _delivery_failed(
                reason, has_live_code(slot.state, slot.location, slot.send, slot.policy)
            )
        stored = self._commit(slot, dispatch, charge)
        telemetry.bind(verification=stored.code.nonce)
        record_sent(dispatch)
        return stored

    def pretend(self, slot: Slot, channel: Channel, to: Address, fixed_code: str) -> CodeInLane:
        """Store a test recipient's code, and send nothing."""
        unsent = Message(channel, to, text="", locale="", code=fixed_code)
        stored = self._commit(slot, Dispatch(unsent, [(None, _NOTHING_SENT)]), Charge())
        telemetry.record("test_code_issued", verification=stored.code.nonce)
        return stored

    def _commit(self, slot: Slot, dispatch: Dispatch, charge: Charge) -> CodeInLane:
        lane, purpose, message = slot.location.lane, slot.location.purpose, dispatch.message
        accepted = dispatch.receipt.outcome is Outcome.ACCEPTED
        by_address = digest_by_address(slot.location, message.code, self.root)

        def commit_as(verification: Verification, reference: str | None) -> CodeInLane:
            code = Code(
                nonce=verification.nonce,
                channel=message.channel,
                purpose=purpose,
                answer=verification.digest_of(message.code, self.root),
                answer_by_address=by_address if lane == "backend" else None,
                inherited_reference=reference,
                length=len(message.code),
                expires_at=slot.send.at + slot.policy.life,
                send=slot.send,
                sends=slot.window if lane == "backend" else None,
                delivery="accepted" if accepted else "unconfirmed",
                country=message.to.country or None,
                provider=dispatch.provider,
                range_id=charge.range_id,
            )
            history = _history_with(dispatch, slot, {"reference": code.reference})
            return CodeInLane(code, self.store.commit(slot, code, history))

        earlier = slot.earlier_code
        if earlier and earlier.is_continued_by(slot.send, purpose):
            continued = Verification(message.to, purpose, earlier.nonce, lane)
            try:
                return commit_as(continued, earlier.reference)
            except NotAllowedError:
                pass  # The earlier code was used, or ended, while this one was on its way.
        given = Action.unsealed(slot.send.action, self.root).reference
        return commit_as(Verification.start(message.to, purpose, lane), given)


def _provider_that_may_have_failed(slot: Slot, channel: Channel) -> str | None:
    """Name who last sent a code on this channel, if that was lately and nothing was entered."""
    for code in (slot.earlier_code, slot.state.codes.get(slot.location.previous)):
        if code is None or code.guesses or code.expires_at + HOUR <= slot.send.at:
            break
        if code.channel is channel:
            return code.provider
    return None


def _history_with(dispatch: Dispatch, slot: Slot, about: Mapping[str, str] | None = None) -> str:
    marked = {"marker": slot.send.marker}
    handovers = dispatch.handovers("code", slot.send.at, about)
    return pack(slot.state.history, [handover.model_copy(update=marked) for handover in handovers])


def _delivery_failed(reason: str | None, live: bool) -> RefusedError:
    detail = (
        "This number has opted out of these messages. Opt in again, or use another channel"
        if reason == OPTED_OUT
        else "The provider refused the message. You can ask again at once"
    )
    detail += ". The earlier code still works." if live else "."
    failed = RefusedError(
        Refusal.DELIVERY_FAILED, detail, reason=f"provider:{reason}", code_is_live=live
    )
    return failed.showing("opted_out") if reason == OPTED_OUT else failed


def random_digits(length: int) -> str:
    return f"{secrets.randbelow(10**length):0{length}}"
