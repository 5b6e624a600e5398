"""Commit or cancel a hold, release a hold or a grant, and let a hold lapse.

Each change is written under the version that it read, so the loser of a race decides again.
"""

from dataclasses import dataclass

from pydantic import Field

from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Request, Subject
from onetime.outbox.jobs import Job
from onetime.outbox.worker import Jobs
from onetime.redeem.ledger import LapseWork, Ledger, Redemption, record_step
from onetime.redeem.state import StoredRedemption
from onetime.redeem.store import RedeemStore
from onetime.storage.migration import require_migrated
from onetime.storage.replays import Replay, Replays
from onetime.storage.table import Table, until_settled


class Commit(Request):
    needs_a_body = False

    order_id: Subject | None = Field(None, description="For the event, in place of the hold's.")


class Cancel(Request):
    needs_a_body = False


class Release(Request):
    needs_a_body = False
    as_typed = {"subject"}

    subject: Subject | None = Field(
        None, description="Needed only for a redemption that version 0.1.0 made."
    )


@dataclass(frozen=True)
class Settler:
    store: RedeemStore
    ledger: Ledger
    replays: Replays
    table: Table
    clock: Clock

    @property
    def jobs(self) -> Jobs:
        return {LapseWork: self.lapse}

    def commit(self, redemption_id: str, request: Commit, caller: Caller) -> Redemption:
        return self.replays.run(
            caller,
            "commit_redemption",
            redemption_id,
            request,
            first=lambda replay: self._commit(self._find(redemption_id), request.order_id, replay),
            again=self._as_it_stands,
        )

    def cancel(self, redemption_id: str) -> Redemption:
        """Free a hold. Unlike a release, this refuses a grant, whose order has been paid for."""

        def attempt() -> Redemption:
            redemption = self._find(redemption_id)
            if redemption.status == "granted":
                detail = "This redemption has been granted. Release it only to refund its order."
                raise _granted(redemption, detail)
            return self._release(redemption)

        return until_settled(attempt)

    def release(self, redemption_id: str, request: Release) -> Redemption:
        def attempt() -> Redemption:
            return self._release(self._with_its_subject(self._find(redemption_id), request.subject))

        return until_settled(attempt)

    def lapse(self, job: Job[LapseWork]) -> None:
        def attempt() -> None:
            redemption = self.ledger.get(job.data.redemption_id)
            if redemption and redemption.status == "held":
                telemetry.bind(kind="redeem", campaign=redemption.campaign)
                self._release(redemption)

        until_settled(attempt)

    def _find(self, redemption_id: str) -> StoredRedemption:
        redemption = self.ledger.get(redemption_id[:64])
        if redemption is None:
            require_migrated(self.table)
            redemption = self.ledger.get(redemption_id[:64])  # The migration may just have ended.
        if redemption is None:
            raise RefusedError(Refusal.NOT_FOUND, "There is no redemption with this id.")
        telemetry.bind(kind="redeem", campaign=redemption.campaign, redeem_code=redemption.code)
        return redemption

    def _with_its_subject(self, found: StoredRedemption, named: str | None) -> StoredRedemption:
        """Add the subject for the release's event. A migrated grant may have only its digest."""
        if found.subject:
            return found
        if named is None or found.binding not in self.store.spellings(named):
            detail = "To release a redemption that version 0.1.0 made, send its `subject`."
            raise RefusedError(Refusal.NOT_FOUND, detail)
        return found.but(subject=self.ledger.sealed(named))

    def _as_it_stands(self, redemption_id: str) -> Redemption:
        redemption = self._find(redemption_id)
        return Redemption.of(redemption, self.store.campaign(redemption.campaign))

    def _commit(
        self, redemption: StoredRedemption, order_id: str | None, replay: Replay
    ) -> Redemption:
        now = self.clock.now()
        if redemption.has_lapsed(now):
            self._release(redemption)  # So that the code can be held again at once.
        if redemption.has_lapsed(now) or redemption.status == "released":
            detail = (
                "This redemption has lapsed, or was cancelled or released. Redeem the code again."
            )
            raise RefusedError(Refusal.EXPIRED, detail)

        order = self.ledger.sealed(order_id) if order_id else redemption.order_id
        if redemption.order_id not in (None, order):
            self._require_free_to_change_order(redemption)
        campaign = self.store.campaign(redemption.campaign)
        ordered = redemption.but(order_id=order)
        receipt = replay.recording(redemption.id)
        if redemption.status == "held":
            self.ledger.commit(ordered, campaign, now, *receipt)
            record_step(redemption.id, "granted")
        elif order != redemption.order_id:  # A grant without an order takes the first one named.
            self.ledger.save(ordered, *receipt)
            telemetry.record("redemption_given_an_order", redemption=redemption.id)
        else:
            self.table.write_all(receipt)
        return Redemption.of(redemption.but(status="granted"), campaign)

    def _require_free_to_change_order(self, redemption: StoredRedemption) -> None:
        """Refuse another order for a grant or a bound code, or the wrong order gets the benefit."""
        if redemption.status == "granted":
            detail = "This redemption was granted for another `order_id`, which has the benefit."
            raise _granted(redemption, detail)
        code = self.store.code(redemption.code)
        if code and code.order:
            detail = "This code is bound to the `order_id` of its hold. Send that one, or none."
            raise RefusedError(Refusal.INVALID_REQUEST, detail)

    def _release(self, redemption: StoredRedemption) -> Redemption:
        campaign = self.store.campaign(redemption.campaign)
        if redemption.status != "released":
            self.ledger.release(redemption, campaign, self.clock.now())
            record_step(redemption.id, "released")
        return Redemption.of(redemption.but(status="released"), campaign)


def _granted(redemption: StoredRedemption, detail: str) -> RefusedError:
    return RefusedError(Refusal.ALREADY_REDEEMED, detail, redemption_id=redemption.id, held=False)
