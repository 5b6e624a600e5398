"""The checks that stand between any request and a message that costs money."""

from contextlib import suppress
from dataclasses import dataclass

from onetime.abuse.budgets import Budgets
from onetime.abuse.captcha import Clearance
from onetime.abuse.counters import uncounting
from onetime.abuse.limiter import Hits, Limiter
from onetime.core.caller import Caller
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Channel
from onetime.core.table import ConditionFailedError, Table
from onetime.core.writes import Write


@dataclass(frozen=True)
class MessageGuard:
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

    def count_message(
        self, channel: Channel, address: str, clearance: Clearance, *, anonymous: bool, undo: Write
    ) -> None:
        """Count a message that is about to leave. If it may not, undo its earlier steps too."""
        # SMS pumping works through ranges of numbers that one carrier pays out on.
        block = address[:-3] if channel == "sms" else None
        hits: Hits = []
        try:
            hits = self.limiter.hit("sms_per_number_block", block, clearance)
            self.budgets.spend(channel, clearance if anonymous else Clearance())
        except RefusedError:
            with suppress(ConditionFailedError):
                self.table.transact(undo, *map(uncounting, hits))
            raise
