"""The checks that stand between any request and a message that costs money."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from onetime.abuse.budgets import Budgets
from onetime.abuse.captcha import Clearance, Gate
from onetime.abuse.counters import uncounting
from onetime.abuse.limiter import Hits, Limiter
from onetime.core.caller import Caller
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Channel
from onetime.core.table import ConditionFailedError, Table
from onetime.core.writes import Write


@dataclass(frozen=True)
class MessageGuard:
    gate: Gate
    limiter: Limiter
    budgets: Budgets
    table: Table
    public_sending: bool

    def require_may_ask(self, caller: Caller) -> None:
        if not self.public_sending and not caller.is_backend:
            detail = "Only this app's backend may ask for messages. Send the request through it."
            raise RefusedError(Refusal.UNAUTHORIZED, detail, reason="sending_reserved")

    def count_ask(self, caller: Caller, clearance: Clearance) -> Hits:
        """Count the asking, whatever comes of it, before anything is looked up."""
        return self.limiter.hit("messages_per_source", caller.source, clearance)

    def admit(self, channel: Channel, action: str, token: str | None, caller: Caller) -> Clearance:
        """Pass a public request whose message, if there is to be one, a worker will send."""
        self.require_may_ask(caller)
        clearance = self.gate.clearance(action, token, caller)
        self.count_ask(caller, clearance)
        if not caller.is_backend:
            self.budgets.demand_captcha_if_low(channel, clearance)
        return clearance

    def count_message(
        self,
        channel: Channel,
        address: str,
        clearance: Clearance,
        *,
        anonymous: bool,
        undo: Sequence[Write] = (),
    ) -> None:
        """Count a message that is about to leave. If it may not, undo its earlier steps too."""
        # SMS pumping works through ranges of numbers that one carrier pays out on.
        block = address[:-3] if channel == "sms" else None
        hits: Hits = []
        try:
            hits = self.limiter.hit("sms_per_number_block", block, clearance)
            self.budgets.spend(channel, clearance if anonymous else Clearance())
        except RefusedError:
            if undo or hits:
                with suppress(ConditionFailedError):
                    self.table.transact(*undo, *(uncounting(hit.key) for hit in hits))
            raise
