"""Limits on guessing redeem codes, which never stop someone who has not missed."""

from onetime.abuse.attempts import Attempt
from onetime.abuse.windows import Window, Windows
from onetime.core import telemetry
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.errors import UnavailableError
from onetime.core.limits import Limit
from onetime.core.telemetry import Metric
from onetime.storage.counters import Charge, charge
from onetime.storage.table import Table

EVERYONE = "everyone"


@component
class GuessGuard:
    windows: Windows
    table: Table
    clock: Clock

    def count_attempt(
        self, attempt: Attempt, identities: list[str], source: str | None, campaign: str | None
    ) -> None:
        """Count an attempt before it is judged, or refuse it. The first identity is its subject."""
        misses = [attempt.count(Limit.MISSED_REDEMPTIONS_PER_CALLER, name) for name in identities]
        attempt.count(Limit.MISSED_REDEMPTIONS_PER_SOURCE, source)
        # A source is shared, so a miss there is not the caller's own.
        if any(misses):
            shared = self._shared(campaign)
            items = self.table.get_all(window.key for window in shared)
            for window in shared:
                window.require_room(items, attempt.clearance, self.clock.now())

    def count_miss(self, attempt: Attempt, guess: str, campaign: str | None) -> None:
        """A cart may try its stale code on every page. That is one guess, and so one miss."""
        if not attempt.fail_unless_repeated(guess):
            return
        shared, metrics = self._shared(campaign), {Metric.REDEMPTION_MISSES: 1}
        try:
            seen = self.table.get_all(window.key for window in shared)
            items = charge(
                self.table, (Charge(w.key, w.counter, w.keep_until) for w in shared), seen
            )
        except UnavailableError:
            pass  # Everyone writes these items, so under load a miss may go uncounted there.
        else:
            if any(window.count(items) >= window.limit.limit for window in shared):
                metrics[Metric.MASS_GUESSING] = 1
        telemetry.record("redemption_missed", metrics)

    def _shared(self, campaign: str | None) -> list[Window]:
        subjects = {
            Limit.MISSED_REDEMPTIONS_PER_CAMPAIGN: campaign,
            Limit.MISSED_REDEMPTIONS_PER_STACK: EVERYONE,
        }
        now = self.clock.now()
        return [self.windows.of(name, whose, now) for name, whose in subjects.items() if whose]
