"""Limits on guessing redeem codes, which never stop someone who has not missed."""

from collections.abc import Mapping

from onetime.abuse.attempts import Attempt
from onetime.abuse.captcha import Clearance, Standing
from onetime.abuse.limiter import Limiter
from onetime.core import telemetry
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.limits import Limit
from onetime.core.policy import LimitPolicy
from onetime.core.telemetry import Metric

EVERYONE = "everyone"


@component
class GuessGuard:
    limiter: Limiter
    limits: Mapping[str, LimitPolicy]

    def count_attempt(
        self, attempt: Attempt, identities: list[str], source: str | None, campaign: str | None
    ) -> None:
        """Count an attempt before it is judged, or refuse it."""
        misses = [attempt.count(Limit.MISSED_REDEMPTIONS_PER_CALLER, name) for name in identities]
        attempt.count(Limit.MISSED_REDEMPTIONS_PER_SOURCE, source)
        # A source is shared, so a miss there is not the caller's own.
        if any(misses):
            self.limiter.check(Limit.MISSED_REDEMPTIONS_PER_CAMPAIGN, campaign, attempt.clearance)
            self.limiter.check(Limit.MISSED_REDEMPTIONS_PER_STACK, EVERYONE, attempt.clearance)

    def count_miss(self, campaign: str | None) -> None:
        """Add to the counts that everyone shares. Under load, a miss may go uncounted there."""
        in_full = Clearance(Standing.SOLVED)
        overrun = False
        for name, subject in (
            (Limit.MISSED_REDEMPTIONS_PER_CAMPAIGN, campaign),
            (Limit.MISSED_REDEMPTIONS_PER_STACK, EVERYONE),
        ):
            try:
                hits = self.limiter.hit(name, subject, in_full)
                overrun |= any(hit.count >= self.limits[name].limit for hit in hits)
            except RefusedError as error:
                overrun |= error.code is Refusal.RATE_LIMITED
        metrics = {Metric.REDEMPTION_MISSES: 1, **({Metric.MASS_GUESSING: 1} if overrun else {})}
        telemetry.record("redemption_missed", metrics)
