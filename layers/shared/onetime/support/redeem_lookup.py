"""For support: the state of a redeem code, and who has used it."""

from onetime.abuse.attempts import Attempts
from onetime.abuse.captcha import Clearance
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.limits import Limit
from onetime.redeem.ledger import USES_LISTING, Ledger, uses_of
from onetime.redeem.state import StoredRedemption
from onetime.redeem.store import RedeemStore
from onetime.storage.items import Item
from onetime.storage.lists import Lists
from onetime.support.findings import RedeemCodeReport, RedemptionReport

_MOST_REDEMPTIONS = 50


@component
class RedeemCodeLookup:
    store: RedeemStore
    ledger: Ledger
    lists: Lists
    attempts: Attempts
    clock: Clock

    def look_up(self, typed: str, key_name: str) -> tuple[str, RedeemCodeReport | None]:
        """Return the code's id in the logs, and its report if it was ever issued."""
        # A code is worth money, so a support key must not be able to search for one.
        with self.attempts.begin(Clearance()) as attempt:
            attempt.count(Limit.MISSED_LOOKUPS_PER_KEY, key_name)
            code = self.store.find(typed)
            if code is None:
                attempt.fail_unless_repeated(self.store.code_id(typed))
                return self.store.code_id(typed), None
        campaign = self.store.campaign(code.campaign)
        items, is_all = self.lists.first(uses_of(code.id), USES_LISTING, _MOST_REDEMPTIONS)
        return code.id, RedeemCodeReport(
            state=code.state(campaign, self.clock.now()),
            campaign=campaign.id,
            uses=code.all_uses,
            bound=campaign.bound,
            past_its_own_end=code.is_past_its_own_end(self.clock.now()),
            redemptions=[self._report(item) for item in items],
            more_redemptions=not is_all,
        )

    def _report(self, item: Item) -> RedemptionReport:
        if "status" not in item:  # A grant of an earlier stored format.
            return RedemptionReport(redemption_id=item["id"], at=item["at"], status="granted")
        redemption = StoredRedemption.model_validate(item)
        names = self.ledger.names_in(redemption)
        return RedemptionReport.model_validate(item | names | {"redemption_id": redemption.id})
