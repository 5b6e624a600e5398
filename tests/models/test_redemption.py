from collections import Counter

import pytest
from hypothesis.stateful import rule
from hypothesis.strategies import booleans, integers, lists, sampled_from, tuples

from tests.models.machine import QUICK_AND_THOROUGH, Machine
from tests.support.app import START

USES, PER_SUBJECT, DEADLINE = 2, 2, START + 3 * 3600


class Redemption(Machine):
    def __init__(self):
        super().__init__()
        terms = {
            "max_uses": USES,
            "max_per_subject": PER_SUBJECT,
            "expires_at": "2026-03-02T17:20:00Z",
        }
        self.codes = [*self.app.coupons(3, **terms), "NOSUCH"]
        self.grants, self.dead, self.misses, self.paused = {}, {"NOSUCH"}, Counter(), False

    @rule(seconds=sampled_from([1, 1800, 3599]))
    def time_passes(self, seconds):
        self.app.advance(seconds)

    @rule(paused=sampled_from([False, False, True]))
    def pause(self, paused):
        self.paused = self.app.admin("PATCH", "/campaigns/spring", {"paused": paused})["paused"]

    @rule()
    def revoke(self):
        self.app.admin("POST", "/redeem-codes/revoke", {"code": self.codes[0]})
        self.dead.add(self.codes[0])

    @rule(
        tries=lists(tuples(integers(0, 3), sampled_from("abc"), booleans()), min_size=1, max_size=3)
    )
    def redeem(self, tries):
        for which, subject, keyed in tries:
            self.redeem_one(self.codes[which], subject, keyed)

    def redeem_one(self, code, subject, keyed):
        reply = self.app.redeem(code, subject, key="k" if keyed else None)

        earlier, hour = self.grants.get((code, subject)), (subject, self.now // 3600)
        has_room = (
            sum(c == code for c, _ in self.grants) < USES
            and sum(s == subject for _, s in self.grants) < PER_SUBJECT
        )
        if earlier and earlier[1] and keyed:
            assert (reply.status, reply["redemption_id"]) == (201, earlier[0])
        elif self.misses[hour] == 10:
            assert reply.outcome == "RATE_LIMITED"
        elif earlier:
            assert (reply.outcome, reply["redemption_id"]) == ("ALREADY_REDEEMED", earlier[0])
        elif has_room and code not in self.dead and not self.paused and self.now < DEADLINE:
            assert reply.status == 201
            self.grants[code, subject] = reply["redemption_id"], keyed
        else:
            assert reply.outcome == "CODE_INVALID"
            self.misses[hour] += 1

    def teardown(self):
        try:
            assert [event["id"] for event in self.app.events()] == [
                id_ for id_, _ in self.grants.values()
            ]
            assert self.app.totals() == (3, len(self.grants))
        finally:
            super().teardown()


@pytest.mark.parametrize("examples", QUICK_AND_THOROUGH)
def test_redemption_behaves_like_its_model(examples):
    Redemption.run(examples)
