"""The checks that stand between any request and a message that costs money."""

from onetime.abuse.budgets import Budgets
from onetime.abuse.captcha import Clearance, Gate
from onetime.abuse.limiter import Hits, Limiter
from onetime.abuse.spenders import Spender
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.limits import Limit


@component
class MessageGuard:
    gate: Gate
    limiter: Limiter
    budgets: Budgets
    public_sending: bool

    def require_may_ask(self, caller: Caller) -> None:
        if not self.public_sending and not caller.is_backend:
            detail = "Only this app's backend may ask for messages. Send the request through it."
            raise RefusedError(Refusal.UNAUTHORIZED, detail, reason="sending_reserved")

    @property
    def has_captcha(self) -> bool:
        return self.gate.captcha is not None

    def clearance(self, action: str, token: str | None, caller: Caller) -> Clearance:
        return self.gate.clearance(action, token, caller)

    def count_ask(self, caller: Caller, clearance: Clearance) -> Hits:
        """Count the request against its source, whether or not a message comes of it."""
        return self.limiter.hit(Limit.MESSAGES_PER_SOURCE, caller.source, clearance)

    def count_inbox(self, inbox: str | None, clearance: Clearance) -> Hits:
        """Count the request against an inbox, which has any number of addresses."""
        return self.limiter.hit(Limit.REQUESTS_PER_INBOX, inbox, clearance)

    def refund_ask(self, asked: Hits) -> None:
        self.limiter.refund(asked)

    def admit(
        self, channel: Channel, spender: Spender, action: str, token: str | None, caller: Caller
    ) -> Clearance:
        """Pass a request whose message, if there is to be one, a worker will send."""
        clearance = self.gate.clearance(action, token, caller)
        self.count_ask(caller, clearance)
        self.budgets.demand_captcha_if_low(channel, spender, clearance)
        return clearance
