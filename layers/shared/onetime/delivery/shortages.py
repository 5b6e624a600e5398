"""Tells the team when an allowance or a budget runs out, once per shortage."""

from collections.abc import Iterator
from dataclasses import dataclass

from onetime.abuse.allowances import Allowance, Allowances, Side
from onetime.abuse.budgets import Budgets, Length, Period, before_reserve
from onetime.abuse.send_limits import DIGITS_IN_A_RANGE, Ask, SendLimits, kept_for_neighbours
from onetime.core import telemetry
from onetime.core.channels import Budget
from onetime.core.clock import DAY
from onetime.core.errors import UnavailableError
from onetime.core.models import Model
from onetime.core.telemetry import Metric
from onetime.delivery.destinations import Controls
from onetime.outbox.events import DomainEvent, timestamp
from onetime.storage.counters import Items
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import ABSENT, Key, Put

SHORTAGES_PK = "shortages"
_KEPT = 7 * DAY


class Shortage(Model):
    id: str
    target: str
    since: int
    part: int = 0
    """The part of the budget that ran out. Any other parts run out at about the same time."""
    kept: int = 0
    """If a range refused only a resend: how many sends it keeps for other numbers' first codes."""

    @property
    def key(self) -> Key:
        return Key(SHORTAGES_PK, self.id)


class EmptyAllowance(Shortage):
    """An empty allowance. `target` is the country, or the leading digits of the number range."""

    side: Side
    range_id: str | None = None

    def allowance(self, allowances: Allowances, part: int, now: int, factor: int) -> Allowance:
        if self.range_id:
            return allowances.of_range(self.range_id, self.side, now).times(factor)
        return allowances.of_country(self.target, self.side, part, now).times(factor)


class SpentBudget(Shortage):
    """A budget with only its reserve left. `target` is the country, or else the budget's name."""

    budget: Budget
    period: Length
    country: str = ""

    def current_period(self, budgets: Budgets, now: int, factor: int) -> Period | None:
        """Return the budget's current period, or None if the stack no longer has this budget."""
        periods = budgets.periods(self.budget, self.country, self.part, now, factor)
        return next(
            (p for p in periods if (p.country, p.length) == (self.country, self.period)), None
        )


@dataclass(frozen=True)
class Shortages:
    limits: SendLimits
    table: Table

    def announce(self, ask: Ask, controls: Controls, items: Items) -> None:
        """Raise the alarm and the event for whatever this refused request has found empty."""
        try:
            for shortage, event, last_healthy_at in self._empty_allowances(ask, items):
                if self._is_news(shortage, event, last_healthy_at) and event:
                    metrics = {Metric.SENDING_HELD: 1}
                    telemetry.record("sending_held", metrics, allowance=shortage.id)
            for shortage, event, starts_at in self._spent_budgets(ask, items):
                # A surge adds room, so the budget can run out a second time within one period.
                surged_at = controls.surge.since + 1 if controls.surge and ask.surge > 1 else 0
                if self._is_news(shortage, event, max(starts_at, min(surged_at, ask.at))):
                    metrics = {Metric.BUDGET_EXHAUSTED: 1}
                    telemetry.record("budget_exhausted", metrics, budget=shortage.id)
        except UnavailableError as error:  # The next refusal tries again.
            telemetry.record_fault(error)

    def _empty_allowances(
        self, ask: Ask, items: Items
    ) -> Iterator[tuple[Shortage, DomainEvent | None, int]]:
        for kind, allowance in self.limits.allowances_for(ask).items():
            balance = allowance.balance(items, ask.at)
            kept = kept_for_neighbours(kind, allowance, ask) if balance.left else 0
            if ask.to is None or kind == "source" or balance.left > kept:
                continue
            range_id = self.limits.range_id(ask.to) if kind == "range" else None
            empty = EmptyAllowance(
                id=f"empty-{ask.side}-{range_id or ask.country}",
                target=ask.to.value[:-DIGITS_IN_A_RANGE] if range_id else ask.country,
                since=ask.at,
                part=self.limits.part(ask),
                side=ask.side,
                range_id=range_id,
                kept=kept,
            )
            event = DomainEvent.of(
                "sending.held", at=ask.at, allowance_id=empty.id, target=empty.target, lane=ask.side
            )
            # One number's resends raise no alarm, but support can see and lift the hold.
            yield empty, None if kept else event, balance.last_healthy_at

    def _spent_budgets(self, ask: Ask, items: Items) -> Iterator[tuple[Shortage, DomainEvent, int]]:
        budget = ask.channel.budget
        for period in self.limits.periods(ask):
            if period.charge(items, before_reserve):
                continue
            spent = SpentBudget(
                id=f"spent-{budget}-{period.length}-{period.country or 'all'}",
                target=period.country or budget,
                since=ask.at,
                part=self.limits.part(ask),
                budget=budget,
                period=period.length,
                country=period.country,
            )
            event = DomainEvent.of(
                "budget.exhausted",
                at=ask.at,
                channel=budget,
                period=period.length,
                country=period.country or None,
                until=timestamp(period.ends_at),
            )
            yield spent, event, period.starts_at

    def _is_news(self, shortage: Shortage, event: DomainEvent | None, last_healthy_at: int) -> bool:
        """Store the shortage and its event, and return True, unless it is already on record."""
        # During an attack nearly every request gets here, and a read is far cheaper.
        stored = self.table.get(shortage.key)
        if stored.get("since", 0) >= last_healthy_at and stored.get("kept", 0) <= shortage.kept:
            return False
        noting = Put(
            shortage.key,
            shortage.model_dump(exclude_none=True) | {"ttl": shortage.since + _KEPT},
            when=[f"{ABSENT} OR #since < :last_healthy_at OR #kept > :kept"],
            values={"last_healthy_at": last_healthy_at, "kept": shortage.kept},
        )
        try:
            self.table.transact(noting, *([event.recording()] if event else []))
        except ConditionFailedError:
            return False
        return True
