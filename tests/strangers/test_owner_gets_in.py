"""Whatever a stranger keeps doing, the owner has a session within two recoveries and one window."""

import random
from functools import partial

import pytest

from onetime.core.clock import HOUR
from onetime_tools.local.stack import local_stack
from tests.strangers import put_back
from tests.strangers.stranger import POLICY, Step, Stranger, operations
from tests.support.app import EMAIL, NEW_PASSWORD, PHONE, StoppedClock
from tests.support.invariants import watched


class Owner:
    """Has forgotten the password, is on a new device, and always uses the newest message."""

    def __init__(self, app, enrolment, meanwhile):
        self.app = app
        self.enrolment = enrolment
        self.meanwhile = meanwhile
        self.tried = set()

    def gets_in(self):
        for _ in range(2):
            self.ask()
            if self.try_the_newest_message():
                return True
        for _ in range(4):
            self.app.advance(self.window // 4)
            if self.try_the_newest_message():
                return True
        return False

    def try_the_newest_message(self):
        self.app.drain()
        self.meanwhile()
        secrets = [m[self.secret] for m in self.app.messages(self.address) if self.is_recovery(m)]
        if not secrets or secrets[-1] in self.tried:
            return False
        self.tried.add(secrets[-1])
        if not self.set_the_password(secrets[-1]):
            return False
        self.meanwhile()
        return self.log_in(NEW_PASSWORD).status == 200

    def log_in(self, password):
        reply = self.app.log_in(password, "kim")
        if reply.outcome != "CODE_REQUIRED":
            return reply
        self.meanwhile()
        self.app.advance(30)  # For the app's next code.
        return self.app.log_in(password, "kim", code=self.app.totp(self.enrolment))


class ByMail(Owner):
    address, secret, window = EMAIL, "link", HOUR

    def ask(self):
        assert self.app.post("/v1/recovery/email", {"login": "kim"}).status == 202

    def is_recovery(self, message):
        return bool(message["link"])

    def set_the_password(self, link):
        return self.app.confirm(link.partition("#token=")[2], password=NEW_PASSWORD).status == 200


class BySms(Owner):
    address, secret, window = PHONE, "code", 600

    def ask(self):
        assert self.app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE}).status == 202

    def is_recovery(self, message):
        return "temporary password" in message["text"] or "임시 비밀번호" in message["text"]

    def set_the_password(self, code):
        opened = self.log_in(code)
        if opened.status != 200:
            return False
        self.meanwhile()
        return self.app.me(opened, "/password", new_password=NEW_PASSWORD).status == 200


def the_owner_gets_in(owner, seed, only=None):
    """The stranger keeps at one operation, or tries them all and then keeps at some."""
    generator, names = random.Random(seed), sorted(operations())
    with local_stack(clock=StoppedClock(), policy=POLICY) as stack, watched(stack) as app:
        stranger = Stranger(app, owner_has_an_authenticator=seed % 2 == 0)
        owner = partial(owner, enrolment=stranger.owners_app)

        def act(names, times, seconds):
            for _ in range(times):
                for name in names:
                    stranger.play(Step(name, generator.random(), at_the_owner=True))
                app.advance(seconds)

        if only:
            act([only], 45, 5)  # Enough to use up any limit that is the owner's.
            return owner(app, meanwhile=lambda: act([only], 10, 5)).gets_in()
        pointed = [name for name in names if stranger.can_name_the_owner(name)]
        habits = generator.sample(pointed, len(pointed) // 2)
        act(names, 1, 0)
        act(pointed, generator.randint(1, 6), generator.choice([5, 61]))
        act(habits, 12, 0)
        return owner(app, meanwhile=lambda: act(habits, 7, generator.choice([0, 5]))).gets_in()


@pytest.mark.parametrize("owner", [ByMail, BySms])
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_the_owner_gets_in_through_a_mix_of_operations(owner, seed):
    assert the_owner_gets_in(owner, seed)


@pytest.mark.slow
@pytest.mark.parametrize("owner", [ByMail, BySms])
@pytest.mark.parametrize("operation", operations())
def test_the_owner_gets_in_through_any_one_operation(owner, operation):
    assert the_owner_gets_in(owner, 0, only=operation)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "operation"),
    [
        (put_back.five_failures_end_every_temporary_password, "log_in"),
        (put_back.recovery_shares_the_numbers_window_with_codes, "send_code"),
    ],
)
def test_that_finds_a_lock_out_that_is_put_back(monkeypatch, fault, operation):
    fault(monkeypatch)

    assert not the_owner_gets_in(BySms, 0, only=operation)
