"""Decides which rate limits, allowances and budgets apply to a message.

Nothing here calls the table. Each rule judges items that its caller has read, and returns charges.
"""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from onetime.abuse.allowances import CONFIRMED_AT, Allowance, Allowances, Side
from onetime.abuse.budgets import (
    Budgets,
    Period,
    Share,
    Spender,
    before_reserve,
    budget_key,
    half,
    whole,
)
from onetime.abuse.captcha import CaptchaResult
from onetime.abuse.windows import Window, Windows
from onetime.addresses.address import Address
from onetime.core.caller import Caller, network_of
from onetime.core.channels import Budget, Channel
from onetime.core.clock import DAY
from onetime.core.errors import RateLimitedError, Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.policy import CodePolicy, Limit
from onetime.core.settings import Settings
from onetime.storage.counters import Charge, Items
from onetime.storage.writes import Key

DIGITS_IN_A_RANGE = 4
SHORT_WAIT = 10  # People take about this long to enter a code that has arrived.
_MANY_TRIES = 10

SPENDER_OF_LANE = {"public": Spender.PUBLIC, "token": Spender.OWNER, "backend": Spender.BACKEND}

_SHOWN_AS = {
    Limit.MESSAGES_PER_SOURCE: "source",
    "source_allowance": "source",
    Limit.REQUESTS_PER_INBOX: "inbox",
    Limit.SMS_PER_NUMBER_BLOCK: "range",
    "range_allowance": "range",
    "number_repeats": "range",
    "country_allowance": "country",
    Limit.RESERVE_MESSAGES_PER_ADDRESS: "budget",
    "sms_budget": "budget",
    "email_budget": "budget",
}
"""Maps the exact reason that is logged to the coarser `reason` that the caller sees."""


@dataclass(frozen=True)
class Ask:
    """A request for one message, as far as the limits need to know it."""

    channel: Channel
    to: Address | None
    """None if the address is unknown until the worker looks it up."""
    spender: Spender
    at: int
    captcha: CaptchaResult = field(default_factory=CaptchaResult)
    source: str | None = None
    inbox: str | None = None
    """The mailbox to count the request against, if any. Its aliases all share one limit."""
    is_code: bool = False
    is_repeat: bool = False
    """True if the address was recently sent a code that nobody has confirmed."""
    tried_at: Sequence[int] = ()
    """When this lane's codes of the last week went to a provider, whatever became of them."""
    is_backlog: bool = False
    """True if the message was requested in an earlier clock hour."""
    surge: int = 1
    random_number: int = field(default_factory=lambda: secrets.randbits(16))
    """Picks the part of the budget that the message is charged to."""

    @property
    def country(self) -> str:
        return self.to.country if self.to else ""

    @property
    def side(self) -> Side:
        return "backend" if self.spender is Spender.BACKEND else "public"

    @property
    def is_unvouched(self) -> bool:
        return self.spender in (Spender.PUBLIC, Spender.BACKEND)


class Asking(NamedTuple):
    """The charges for requesting a message."""

    at_the_source: list[Charge]
    """Kept even if no message follows, which bounds the work that one source can cause."""
    in_the_inbox: list[Charge]
    """Refunded if no code goes, or an outage would close the inbox for the rest of the hour."""


class Spending(NamedTuple):
    """The charges for sending a message."""

    in_the_block: list[Charge]
    """For the number block. Never refunded, which bounds the calls to a provider that refuses."""
    on_quiet_items: list[Charge]
    """For the items of the source, the range and the address, which few other sends write."""
    in_the_budget: list[Charge]
    """For the budget's item, which every send writes."""


@dataclass(frozen=True)
class SendLimits:
    """A method that returns charges raises RATE_LIMITED or CAPTCHA_REQUIRED if a limit is full."""

    windows: Windows
    budgets: Budgets
    allowances: Allowances
    codes: CodePolicy
    stack: Settings
    root: RootKey

    def require_may_ask(self, caller: Caller) -> None:
        if not self.stack.public_sending and not caller.is_backend:
            detail = "Only this app's backend may ask for messages. Send the request through it."
            raise RefusedError(Refusal.UNAUTHORIZED, detail, reason="sending_reserved")

    def keys(self, ask: Ask) -> list[Key]:
        """List the items to read. An owner's list also covers falling back to the public limits."""
        windows = filter(None, [self.source_window(ask), self._inbox_window(ask)])
        keys = [window.key for window in windows]
        keys.append(budget_key(ask.channel.budget, ask.at, self.part(ask)))
        if ask.to and ask.spender is Spender.OWNER:
            keys.append(self._reserve_window(ask.to, ask.at).key)
        if ask.to and ask.to.is_phone and ask.is_code:
            keys.append(self.allowances.of_range(self.range_id(ask.to), ask.side, ask.at).key)
            keys.append(budget_key(Budget.PHONE, ask.at - DAY, self.part(ask)))
        return keys

    def asking(self, ask: Ask, items: Items) -> Asking:
        """Count a request for a message against its source and its inbox."""
        at_the_source, in_the_inbox = [], []
        with _all_limits() as judging:
            if window := self.source_window(ask):
                allowance = self.allowances_for(ask).get("source")
                soon = self._short_wait(allowance, items, ask.at) if allowance else None
                if items[window.key].get(CONFIRMED_AT, 0) + window.limit.window > ask.at:
                    soon = SHORT_WAIT  # The source's users are confirming, which frees places.
                at_the_source = judging(lambda: [window.charge(items, ask.captcha, ask.at, soon)])
            if inbox := self._inbox_window(ask):
                in_the_inbox = judging(lambda: [inbox.charge(items, ask.captcha, ask.at)])
        return Asking(at_the_source, in_the_inbox)

    def spending(self, ask: Ask, items: Items) -> Spending:
        """Count a message that is about to leave."""
        in_the_block = []
        with _all_limits() as judging:
            charges = judging(partial(self._budget, ask, items))
            for kind, allowance in self.allowances_for(ask).items():
                charges += judging(partial(self._draw, kind, allowance, ask, items))
            if block := self._block_window(ask):
                in_the_block = judging(lambda: [block.charge(items, ask.captcha, ask.at)])
        budget = budget_key(ask.channel.budget, ask.at, self.part(ask))
        return Spending(
            in_the_block,
            on_quiet_items=[charge for charge in charges if charge.key != budget],
            in_the_budget=[charge for charge in charges if charge.key == budget],
        )

    def require_captcha_if_low(self, ask: Ask, items: Items) -> None:
        """Demand a captcha once half the budget is spent. The worker, which sends later, cannot."""
        wait, reason = _wait(self.periods(ask), half, items, ask.at), _budget_reason(ask)
        if wait and ask.captcha.could_solve:
            raise ask.captcha.demand(reason)
        if wait and ask.captcha.lacks_captcha:
            raise RateLimitedError(reason, wait=wait).showing(_SHOWN_AS[reason])

    def place_at_source(self, ask: Ask) -> str | None:
        """Name the source's counter, so that a confirmation can refund this request to it."""
        window = self.source_window(ask)
        return window and f"{window.key.pk.removeprefix('source#')}#{window.counter}"

    def is_of_a_source(self, refusal: RefusedError) -> bool:
        return _SHOWN_AS.get(refusal.reason) == "source"

    def allowances_for(self, ask: Ask) -> dict[str, Allowance]:
        if not (ask.to and self.allowances.policy.enabled and self._block_window(ask)):
            return {}
        found = {
            "range": self.allowances.of_range(self.range_id(ask.to), ask.side, ask.at),
            "country": self.allowances.of_country(ask.country, ask.side, self.part(ask), ask.at),
        }
        if ask.source:
            found["source"] = self.allowances.of_source(self._network_id(ask.source), ask.at)
        return {kind: allowance.times(ask.surge) for kind, allowance in found.items()}

    def periods(self, ask: Ask) -> list[Period]:
        budget, part = ask.channel.budget, self.part(ask)
        return self.budgets.periods(budget, ask.country, part, ask.at, ask.surge)

    def part(self, ask: Ask) -> int:
        return self.budgets.part(ask.channel.budget, ask.country, ask.random_number)

    def range_id(self, to: Address) -> str:
        return self.root.digest("range", to.value[:-DIGITS_IN_A_RANGE], size=12)

    def source_window(self, ask: Ask) -> Window | None:
        """Return the source's window. Strangers, known users and recovery each have their own."""
        if ask.source is None:
            return None
        label = "p" if ask.is_unvouched else "k" if ask.is_code else "r"
        if network_of(ask.source) != ask.source:
            label += self.root.digest("source", ask.source, size=3)
        home = self.allowances.of_source(self._network_id(ask.source), ask.at)
        name = Limit.MESSAGES_PER_SOURCE
        return self.windows.inside(home.key, home.keep_until, name, label, ask.at, ask.surge)

    def _inbox_window(self, ask: Ask) -> Window | None:
        return self.windows.of(Limit.REQUESTS_PER_INBOX, ask.inbox, ask.at) if ask.inbox else None

    def _block_window(self, ask: Ask) -> Window | None:
        """Return the window of the number's block of 1,000. A range's item holds its ten blocks."""
        if not (ask.to and ask.to.is_phone and ask.is_code and ask.is_unvouched):
            return None
        home = self.allowances.of_range(self.range_id(ask.to), ask.side, ask.at)
        name, label = Limit.SMS_PER_NUMBER_BLOCK, ask.side + ask.to.value[-DIGITS_IN_A_RANGE]
        block = self.windows.inside(home.key, home.keep_until, name, label, ask.at, ask.surge)
        if len(ask.tried_at) < _MANY_TRIES or max(ask.tried_at) <= ask.at - block.limit.window:
            return block
        # One number must not close its block, even if its codes are all confirmed or refused.
        return block._replace(kept=_for_neighbours(block.allowed(CaptchaResult())))

    def _reserve_window(self, to: Address, now: int) -> Window:
        return self.windows.of(Limit.RESERVE_MESSAGES_PER_ADDRESS, to.value, now)

    def _budget(self, ask: Ask, items: Items) -> list[Charge]:
        periods, share = self.periods(ask), before_reserve
        captcha = ask.captcha if ask.spender is Spender.PUBLIC else CaptchaResult()
        public_wait = _wait(periods, before_reserve, items, ask.at)
        # An owner uses the reserve only once the rest is spent, since such uses are limited.
        takes_reserve = ask.spender is Spender.OWNER and public_wait > 0
        if takes_reserve or ask.spender is Spender.TRUSTED:
            share = whole
        elif captcha.lacks_captcha and not public_wait:
            self.require_captcha_if_low(ask, items)
            share = half
        elif ask.is_backlog and ask.spender is Spender.PUBLIC:
            share = half  # Otherwise one flood of sign-ups would fill every later hour.
        if wait := _wait(periods, share, items, ask.at):
            raise RateLimitedError(_budget_reason(ask), wait=wait)

        charges = [charge for period in periods if (charge := period.charge(items, share))]
        if takes_reserve and ask.to:
            own = self._reserve_window(ask.to, ask.at)
            charges.append(own.charge(items, captcha, ask.at, public_wait))
        return charges

    def _draw(self, kind: str, allowance: Allowance, ask: Ask, items: Items) -> list[Charge]:
        balance = allowance.balance(items, ask.at)
        leaving = kept_for_neighbours(kind, allowance, ask)
        if balance.left > leaving:
            return [allowance.charge(items, balance, ask.at, leaving=leaving)]
        if ask.captcha.solved:
            return []
        reason = "number_repeats" if balance.left else f"{kind}_allowance"
        if ask.captcha.could_solve:
            raise ask.captcha.demand(reason)
        wait = allowance.refilled_to(leaving + 1, balance) - ask.at
        raise RateLimitedError(reason, wait=wait, soon=self._short_wait(allowance, items, ask.at))

    def _short_wait(self, allowance: Allowance, items: Items, now: int) -> int | None:
        """Suggest a short wait while a code is live, since confirming it refills the allowance."""
        is_live = allowance.balance(items, now).last_drawn_at + self.codes.sms.life > now
        return SHORT_WAIT if is_live else None

    def _network_id(self, source: str) -> str:
        return self.root.digest("source", network_of(source), size=9)


def kept_for_neighbours(kind: str, allowance: Allowance, ask: Ask) -> int:
    """Return how much of a range's allowance resends must leave for other numbers' first codes."""
    return _for_neighbours(allowance.start) if kind == "range" and ask.is_repeat else 0


def _for_neighbours(size: int) -> int:
    return size * 3 // 10


def _wait(periods: list[Period], share: Share, items: Items, now: int) -> int:
    """Count the seconds until every period has room within this share of it."""
    return max((p.ends_at - now for p in periods if not p.charge(items, share)), default=0)


def _budget_reason(ask: Ask) -> str:
    return f"{ask.channel.budget}_budget"


Rule = Callable[[], list[Charge]]


@contextmanager
def _all_limits() -> Iterator[Callable[[Rule], list[Charge]]]:
    """Judge several rules, and raise the refusal with the longest wait, so `retry_after` holds.

    No captcha is asked for where another limit would refuse the request even with one.
    """
    refusals: list[RefusedError] = []

    def judging(rule: Rule) -> list[Charge]:
        try:
            return rule()
        except RefusedError as refusal:
            refusals.append(refusal)
            return []

    yield judging
    if refusals:
        worst = max(refusals, key=lambda refusal: refusal.wait)
        worst.longest_wait = max(refusal.longest_wait for refusal in refusals)
        raise worst.showing(_SHOWN_AS[worst.reason]) if worst.wait else worst
