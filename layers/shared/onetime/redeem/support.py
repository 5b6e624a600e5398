"""For support: the state of a redeem code, and who has used it."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from onetime.abuse.attempts import Attempts
from onetime.abuse.captcha import CaptchaResult
from onetime.core.clock import Clock
from onetime.core.models import Model
from onetime.core.policy import Limit
from onetime.redeem.ledger import USES_LISTING, Ledger, uses_of
from onetime.redeem.state import CodeState, RedemptionStatus, StoredRedemption
from onetime.redeem.store import RedeemStore
from onetime.storage.lists import Lists
from onetime.storage.migration import require_migrated
from onetime.storage.writes import Item

_MOST_REDEMPTIONS = 50


class RedemptionReport(Model):
    redemption_id: str
    at: datetime
    status: RedemptionStatus
    subject: str | None = Field(None, description="Null for a grant that version 0.1.0 made.")
    order_id: str | None = None
    held_until: datetime | None = None
    committed_at: datetime | None = None
    released_at: datetime | None = None


class RedeemCodeReport(Model):
    state: CodeState
    campaign: str
    uses: int = Field(description="Holds, and grants that stand.")
    bound: bool
    past_its_own_end: bool = Field(description="Then extending the campaign does not help.")
    redemptions: list[RedemptionReport] = Field(description="The newest 50, newest first.")
    more_redemptions: bool = Field(description="There may be others.")


@dataclass(frozen=True)
class RedeemSupport:
    store: RedeemStore
    ledger: Ledger
    lists: Lists
    attempts: Attempts
    clock: Clock

    def report(self, typed: str, key_name: str) -> tuple[str, RedeemCodeReport | None]:
        """Return the code's id in the logs, and its report if it was ever issued."""
        # A code is worth money, so a support key must not be able to search for one.
        with self.attempts.begin(CaptchaResult()) as attempt:
            attempt.count(Limit.MISSED_LOOKUPS_PER_KEY, key_name)
            code = self.store.find(typed)
            if code is None:
                attempt.fail_unless_repeated(self.store.code_id(typed))
                return self.store.code_id(typed), None
        require_migrated(self.store.table)
        campaign = self.store.campaign(code.campaign)
        items, is_all = self.lists.first(uses_of(code.id), USES_LISTING, _MOST_REDEMPTIONS)
        return code.id, RedeemCodeReport(
            state=code.state(campaign, self.clock.now()),
            campaign=campaign.id,
            uses=code.all_uses,
            bound=campaign.bound,
            past_its_own_end=code.is_past_its_own_end(self.clock.now()),
            redemptions=[self._redemption(item) for item in items],
            more_redemptions=not is_all,
        )

    def _redemption(self, item: Item) -> RedemptionReport:
        redemption = StoredRedemption.model_validate(item)
        names = self.ledger.names_in(redemption)
        return RedemptionReport.model_validate(item | names | {"redemption_id": redemption.id})
