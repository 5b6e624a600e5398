"""What a code has to pass before it may cost money: its range, its country and the budgets."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onetime.abuse.allowances import (
    Allowance,
    AllowanceEmptyError,
    Allowances,
    Draw,
    Side,
    range_of,
)
from onetime.abuse.budgets import Budgets, Spending
from onetime.abuse.captcha import Clearance
from onetime.abuse.counters import CounterFullError, Counters
from onetime.abuse.limiter import Window
from onetime.abuse.spenders import Spender
from onetime.addresses.address import Address
from onetime.core.channels import Channel
from onetime.core.components import component
from onetime.core.errors import RateLimitedError, RefusedError
from onetime.core.keys import RootKey
from onetime.core.limits import Limit
from onetime.core.policy import LimitPolicy
from onetime.delivery.shortages import Shortage, Shortages
from onetime.storage.items import Item
from onetime.storage.writes import Key


class Charge(NamedTuple):
    """What one code was counted against."""

    range_id: str | None = None
    """Set if its confirmation will earn its allowances something."""
    spendings: Sequence[Spending] = ()


class CodeToCharge(NamedTuple):
    channel: Channel
    to: Address
    spender: Spender
    is_trusted: bool
    clearance: Clearance
    items: Mapping[Key, Item]
    """Those of `keys_for`, as they were read at `now`."""
    now: int

    @property
    def side(self) -> Side:
        return "backend" if self.spender is Spender.BACKEND else "public"


@component
class PumpingGuard:
    allowances: Allowances
    budgets: Budgets
    counters: Counters
    shortages: Shortages
    number_block: LimitPolicy
    root: RootKey

    def keys_for(self, to: Address, now: int) -> list[Key]:
        """Name the items to read first. Both sides' allowances are in the same ones."""
        return [key for each in self._allowances(to, "public", now) for key in each.keys]

    def charge(self, code: CodeToCharge) -> Charge:
        """Count a code that is about to leave, or refuse it and count nothing."""
        # A number with a recipient token has been confirmed, so its range says nothing about it.
        if not code.to.is_phone or code.spender is Spender.OWNER:
            spending = self.budgets.spend(code.channel, code.to, code.spender, code.clearance)
            return Charge(spendings=[spending])

        in_range, in_country = self._allowances(code.to, code.side, code.now)
        is_subject = self.allowances.policy.enabled and not code.is_trusted
        draws = {a: a.draw(code.items, code.now) for a in (in_range, in_country) if is_subject}
        while True:
            try:
                spendings = self._count(code, in_range, draws.get(in_range), draws.get(in_country))
            except AllowanceEmptyError as empty:
                is_range = empty.draw.allowance == in_range
                self._announce(code, empty.draw, is_range=is_range)
                if not code.clearance.solved:
                    raise _refusal(code, empty.draw, is_range=is_range) from None
                del draws[empty.draw.allowance]  # A person with a captcha goes on without it.
            else:
                return Charge(self._range_id(code.to) if is_subject else None, spendings)

    def refund(self, charge: Charge) -> None:
        """Give back what no provider sent, or an outage would empty allowances and budgets.

        It still counts for its block of numbers, which bounds how often providers are asked.
        """
        for spending in charge.spendings:
            self.budgets.refund(spending)

    def _count(
        self,
        code: CodeToCharge,
        in_range: Allowance,
        range_draw: Draw | None,
        country_draw: Draw | None,
    ) -> list[Spending]:
        for draw in filter(None, [range_draw, country_draw]):
            if draw.balance.left < 1:
                raise AllowanceEmptyError(draw)
        counted = self._count_in_range(code, in_range, range_draw)
        try:
            in_budget = self.budgets.spend(
                code.channel, code.to, code.spender, code.clearance, country_draw
            )
        except (RefusedError, AllowanceEmptyError):
            self.budgets.refund(counted)
            raise
        return (
            [in_budget, counted._replace(counters=[in_range.spent])] if range_draw else [in_budget]
        )

    def _count_in_range(
        self, code: CodeToCharge, in_range: Allowance, draw: Draw | None
    ) -> Spending:
        """One write counts the range's allowance, and the block of 1,000 numbers within it."""
        limit = self.number_block
        ends_at = code.now - code.now % limit.window + limit.window
        window = Window(Limit.SMS_PER_NUMBER_BLOCK, limit, in_range.key, ends_at)
        block = _block_counter(code, ends_at)
        ended = [n for n in code.items[in_range.key] if 0 < _window_end(n) < ends_at]
        limits = {block: window.allowed(code.clearance), **(draw.limits if draw else {})}
        keep_until = max(in_range.keep_until, window.keep_until)
        try:
            self.counters.count(
                in_range.key,
                limits,
                keep_until=keep_until,
                also_set={**dict.fromkeys(ended), **(draw.also_set if draw else {})},
            )
        except CounterFullError as full:
            if draw and draw.is_used_up_in(full.counts):
                raise AllowanceEmptyError(draw) from None
            raise window.refusal(full.counts[block], code.clearance, code.now) from None
        return Spending(in_range.key, list(limits), keep_until)

    def _announce(self, code: CodeToCharge, empty: Draw, *, is_range: bool) -> None:
        range_id = self._range_id(code.to) if is_range else None
        shortage = Shortage(
            id=f"empty-{code.side}-{range_id or code.to.country}",
            target=range_of(code.to.value) if is_range else code.to.country,
            side=code.side,
            range_id=range_id,
            since=code.now,
        )
        self.shortages.announce(shortage, last_healthy_at=empty.balance.last_healthy_at)

    def _allowances(self, to: Address, side: Side, now: int) -> list[Allowance]:
        if not to.is_phone:
            return []
        in_range = self.allowances.of_range(self._range_id(to), side, now)
        return [in_range, self.allowances.of_country(to.country, side, now)]

    def _range_id(self, to: Address) -> str:
        return self.root.digest("range", range_of(to.value), size=12)


def _block_counter(code: CodeToCharge, window_end: int) -> str:
    """Name a counter in a range's item. The fourth last digit tells its ten blocks apart."""
    return f"{code.side}{code.to.value[-4]}@{window_end}"


def _window_end(attribute: str) -> int:
    return int(attribute.partition("@")[2] or 0)


def _refusal(code: CodeToCharge, empty: Draw, *, is_range: bool) -> RefusedError:
    reason = "range_allowance" if is_range else "country_allowance"
    if code.clearance.could_solve:
        return code.clearance.demand(reason)
    return RateLimitedError(
        reason, wait=empty.balance.refilled_at + empty.allowance.rule.refill_every - code.now
    )
