"""Deliver a code for a slot, and then store the code or give the slot back.

The new code is stored only after a provider has taken it. Stored earlier, every send that fails,
and so costs nothing, would hand out a fresh set of guesses.
"""

import secrets

from onetime.addresses.address import Address
from onetime.codes.lengthening import lengthened
from onetime.codes.slots import has_live_code
from onetime.codes.state import Code
from onetime.codes.store import CodeStore, NotAllowedError, Slot
from onetime.codes.verification import Verification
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
from onetime.delivery.pumping import Charge, PumpingGuard
from onetime.providers.port import OPTED_OUT, Outcome, Receipt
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
    ) -> Code:
        now = slot.send.at
        misses = slot.state.possible_misses(slot.location, slot.policy, self.lengthening, now)
        digits = random_digits(lengthened(slot.policy.digits, misses, self.lengthening))
        message = self.composer.code(channel, to, caller.locales, digits, life=slot.policy.life)
        after = _provider_that_may_have_failed(slot, channel)
        dispatch = self.dispatcher.send(message, started_at=started_at, after=after)
        if dispatch.receipt.outcome is Outcome.REFUSED:
            reason = dispatch.receipt.reason
            telemetry.record("delivery_refused", {Metric.UNDELIVERED: 1}, reason=reason)
            self.store.refund(slot, _history_with(dispatch, slot))
            self.pumping.refund(charge)
            raise _delivery_failed(
                reason, has_live_code(slot.state, slot.location, slot.policy, now)
            )

        code = self._commit(slot, dispatch, charge)
        telemetry.bind(verification=code.nonce)
        record_sent(dispatch)
        return code

    def pretend(self, slot: Slot, channel: Channel, to: Address, fixed_code: str) -> Code:
        """Store a test recipient's code, and send nothing."""
        unsent = Message(channel, to, text="", locale="", code=fixed_code)
        code = self._commit(slot, Dispatch(unsent, [(None, _NOTHING_SENT)]), Charge())
        telemetry.record("test_code_issued", verification=code.nonce)
        return code

    def _commit(self, slot: Slot, dispatch: Dispatch, charge: Charge) -> Code:
        lane, purpose, message = slot.location.lane, slot.location.purpose, dispatch.message
        accepted = dispatch.receipt.outcome is Outcome.ACCEPTED

        def commit_as(verification: Verification) -> Code:
            code = Code(
                nonce=verification.nonce,
                channel=message.channel,
                purpose=purpose,
                answer=verification.digest_of(message.code, self.root),
                length=len(message.code),
                expires_at=slot.send.at + slot.policy.life,
                send=slot.send,
                sends=slot.window if lane == "backend" else None,
                delivery="accepted" if accepted else "unconfirmed",
                country=message.to.country or None,
                provider=dispatch.provider,
                range_id=charge.range_id,
            )
            self.store.commit(slot, code, _history_with(dispatch, slot))
            return code

        if earlier := _continued_by(slot):
            try:
                return commit_as(Verification(message.to, purpose, earlier.nonce, lane))
            except NotAllowedError:
                pass  # The earlier code was used while this one was on its way.
        return commit_as(Verification.start(message.to, purpose, lane))


def _provider_that_may_have_failed(slot: Slot, channel: Channel) -> str | None:
    """Name who last sent a code on this channel, if that was lately and nothing was entered."""
    for code in (slot.earlier_code, slot.state.codes.get(slot.location.previous)):
        if code is None or code.guesses or code.expires_at + HOUR <= slot.send.at:
            break
        if code.channel is channel:
            return code.provider
    return None


def _history_with(dispatch: Dispatch, slot: Slot) -> str:
    marked = {"marker": slot.send.marker}
    handovers = dispatch.handovers("code", slot.send.at)
    return pack(slot.state.history, [handover.model_copy(update=marked) for handover in handovers])


def _delivery_failed(reason: str | None, live: bool) -> RefusedError:
    detail = (
        "This number has opted out of these messages. Opt in again, or use another channel"
        if reason == OPTED_OUT
        else "The provider refused the message. You can ask again at once"
    )
    detail += ". The earlier code still works." if live else "."
    return RefusedError(
        Refusal.DELIVERY_FAILED, detail, reason=f"provider:{reason}", code_is_live=live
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


def random_digits(length: int) -> str:
    return f"{secrets.randbelow(10**length):0{length}}"
