from collections import Counter
from dataclasses import dataclass

import pytest
from hypothesis.stateful import precondition, rule
from hypothesis.strategies import booleans, integers, lists, sampled_from, tuples

from tests.journeys.audit import audit_redemptions
from tests.models.machine import QUICK_AND_THOROUGH, Machine
from tests.support.app import START

USES, PER_SUBJECT, DEADLINE = 2, 2, START + 3 * 3600
TRY = tuples(
    integers(0, 3), sampled_from("abc"), booleans(), sampled_from(["hold", "redeem", "preview"])
)


@dataclass
class Taken:
    id: str
    of: tuple
    status: str
    until: int


class Redemption(Machine):
    def __init__(self):
        super().__init__()
        terms = {
            "max_uses": USES,
            "max_per_subject": PER_SUBJECT,
            "expires_at": "2026-03-02T17:20:00Z",
        }
        self.codes = [*self.app.coupons(3, **terms), "NOSUCH"]
        self.made, self.events, self.keyed = [], [], {}
        self.grants, self.dead, self.misses, self.paused = {}, {"NOSUCH"}, Counter(), False

    @rule(seconds=sampled_from([1, 1800, 3599]))
    def time_passes(self, seconds):
        self.app.drain()
        self.app.advance(seconds)
        self.app.drain()
        for taken in self.made:
            if taken.status == "held" and taken.until <= self.now:
                self.free(taken)

    def free(self, taken):
        if taken.status == "granted":
            self.events.append(f"released-{taken.id}")
        if taken.status != "released":
            taken.status = "released"
            del self.grants[taken.of]

    @precondition(lambda self: self.made)
    @rule(which=integers(1, 3), commits=booleans())
    def settle(self, which, commits):
        taken = self.made[-which:][0]
        reply = (self.app.commit if commits else self.app.release)({"redemption_id": taken.id})

        assert reply.status == (410 if commits and taken.status == "released" else 200)
        if not commits:
            self.free(taken)
        elif taken.status == "held":
            taken.status = "granted"
            self.events.append(taken.id)

    @rule(paused=sampled_from([False, False, True]))
    def pause(self, paused):
        self.paused = self.app.admin("PATCH", "/campaigns/spring", {"paused": paused})["paused"]

    @rule()
    def revoke(self):
        self.app.admin("POST", "/redeem-codes/revoke", {"code": self.codes[0]})
        self.dead.add(self.codes[0])

    @rule(tries=lists(TRY, min_size=1, max_size=3))
    def redeem(self, tries):
        for which, subject, keyed, how in tries:
            self.redeem_one(self.codes[which], subject, how if keyed else None, how)

    def redeem_one(self, code, subject, key, how):
        ask = {"preview": self.app.preview, "hold": self.app.hold, "redeem": self.app.redeem}[how]
        reply = ask(code, subject, key=key)
        earlier, hour = self.grants.get((code, subject)), (subject, self.now // 3600)
        has_room = (
            sum(c == code for c, _ in self.grants) < USES
            and sum(s == subject for _, s in self.grants) < PER_SUBJECT
        )
        if repeated := self.keyed.get((code, subject, key)):
            assert reply.status == 201
            assert (reply["redemption_id"], reply["status"]) == (repeated.id, repeated.status)
        elif self.misses[hour] == 10:
            assert reply.outcome == "RATE_LIMITED"
        elif earlier:
            assert (reply.outcome, reply["redemption_id"]) == ("ALREADY_REDEEMED", earlier.id)
        elif not has_room or code in self.dead or self.paused or self.now >= DEADLINE:
            assert reply.outcome == "CODE_INVALID"
            self.misses[hour] += 1
        elif how == "preview":
            assert reply.status == 200
        else:
            assert reply.status == 201
            assert reply["status"] == ("held" if how == "hold" else "granted")
            taken = Taken(reply["redemption_id"], (code, subject), reply["status"], self.now + 600)
            self.grants[taken.of] = taken
            self.made.append(taken)
            self.keyed |= {(code, subject, key): taken} if key else {}
            self.events += [taken.id] if how == "redeem" else []

    def teardown(self):
        try:
            assert [event["id"] for event in self.app.events()] == self.events
            statuses = Counter(taken.status for taken in self.made)
            assert self.app.totals() == (3, statuses["granted"])
            assert self.app.checkout_totals() == {
                "held": statuses["held"],
                "redeemed": statuses["granted"],
                "released": sum(event.startswith("released") for event in self.events),
            }
            audit_redemptions(self.app.stack.items())
        finally:
            super().teardown()


@pytest.mark.parametrize("examples", QUICK_AND_THOROUGH)
def test_redemption_behaves_like_its_model(examples):
    Redemption.run(examples)
