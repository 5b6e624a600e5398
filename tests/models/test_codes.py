from dataclasses import dataclass

import pytest
from hypothesis.stateful import precondition, rule
from hypothesis.strategies import booleans, integers, sampled_from

from tests.models.machine import QUICK_AND_THOROUGH, Machine


@dataclass
class Code:
    sent: object
    digits: str
    purpose: str
    expires_at: int
    guesses: int = 0
    used: bool = False

    @property
    def id(self):
        return self.sent["verification_id"]


class Codes(Machine):
    def __init__(self):
        super().__init__()
        self.codes = []

    @rule(seconds=sampled_from([1, 4, 5, 290, 590, 595, 600]))
    def time_passes(self, seconds):
        self.app.advance(seconds)

    @rule(
        purpose=sampled_from(["a", "a", "b"]),
        provider=sampled_from(["ok", "ok", "refuse", "timeout"]),
    )
    def send(self, purpose, provider):
        self.app.faults["sms"] = provider
        reply = self.app.send(purpose=purpose)

        times = [code.expires_at - 600 for code in self.codes]
        counted = [code.expires_at - 600 for code in self.codes if not code.used]
        free_at = max(
            [self.now, *(at + 5 for at in times[-1:]), *(at + 600 for at in counted[-3:-2])]
        )
        if free_at > self.now:
            assert reply["retry_after"] == free_at - self.now
            assert self.codes[-1].expires_at >= free_at, "Out of sends with an expired code."
        elif provider == "refuse":
            assert reply.outcome == "DELIVERY_FAILED"
        else:
            new = Code(reply, self.app.code(), purpose, self.now + 600)
            for old in self.codes[-1:]:
                continued = old.purpose == purpose and not old.used and old.expires_at > self.now
                assert (new.id == old.id) == continued
            self.codes.append(new)

    @precondition(lambda self: self.codes)
    @rule(age=integers(0, 2), right=booleans())
    def check(self, age, right):
        typed, live = self.codes[-1 - min(age, len(self.codes) - 1)], self.codes[-1]
        digits = typed.digits if right else "00000"
        outcome = self.app.check(typed.sent, digits).outcome

        if typed.id != live.id:
            assert outcome in ("EXPIRED", "ALREADY_USED")
        elif live.used:
            assert outcome == "ALREADY_USED"
        elif live.expires_at <= self.now:
            assert outcome == "EXPIRED"
        elif live.guesses == 5:
            assert outcome == "ATTEMPTS_EXCEEDED"
        else:
            live.guesses += 1
            live.used = digits == live.digits
            superseded = any((c.id, c.digits) == (live.id, digits) for c in self.codes[-2:-1])
            assert outcome == (200 if live.used else "SUPERSEDED" if superseded else "WRONG_CODE")


@pytest.mark.parametrize("examples", QUICK_AND_THOROUGH)
def test_codes_behave_like_their_model(examples):
    Codes.run(examples)
