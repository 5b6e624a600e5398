"""A stranger sees the same whether or not the owner has an account, this number or a factor."""

import random

import pytest

from onetime_tools.local.provision import ADMIN_KEY
from onetime_tools.local.stack import local_stack
from tests.strangers import put_back
from tests.strangers.stranger import POLICY, Step, Stranger, operations
from tests.support.app import PHONE, StoppedClock
from tests.support.invariants import watched

OTHER_WORLDS = {
    "no account": lambda app, owner: app.admin("DELETE", owner),
    "another number": lambda app, owner: app.admin("PATCH", owner, {"phone": "+821055550000"}),
    "suspended": lambda app, owner: app.admin("PATCH", owner, {"status": "SUSPENDED"}),
    "no passkey": lambda app, owner: app.admin(
        "POST", "/passkeys/remove", {"account_id": owner.rpartition("/")[2]}
    ),
    "no authenticator": lambda app, owner: app.admin(
        "POST", "/authenticators/remove", {"account_id": owner.rpartition("/")[2]}
    ),
}
LIFE_OF_ITS_FACTORS = [
    "add_my_authenticator",
    "confirm_my_authenticator",
    "log_in",
    "remove_my_authenticator",
    "offer_my_passkey",
    "add_my_passkey",
]
QUICK = [(0, "no account")]
THOROUGH = list(enumerate([*OTHER_WORLDS, "no account", "another number"], start=1))


def script(seed, stranger):
    """Yield a burst of steps for each operation, and the seconds to wait after it.

    A leak tends to show as a request about the owner that changes the stranger's own next one, or
    that leaves a trace in another operation's limits. So each burst tries both, amid random steps.
    """
    names = sorted(operations())
    pointed = [name for name in names if stranger.can_name_the_owner(name)]
    # Chance alone would never get through these in their order.
    for number, name in enumerate(LIFE_OF_ITS_FACTORS):
        own = Step(name, f"{seed} {number}", at_the_owner=False, in_earnest=True)
        yield [Step("log_in", own.seed, at_the_owner=True), own], 0
        stranger.app.advance(30)
    for name in sorted(names, key=lambda name: random.Random(f"{seed} {name} order").random()):
        generator = random.Random(f"{seed} {name}")
        same = generator.random()
        yield [Step(name, same, at_the_owner) for at_the_owner in (False, True, False)], 0

        others = [*(pointed if name in pointed else []), name, *generator.sample(names, 2)]
        yield (
            [Step(other, generator.random(), generator.random() < 0.8) for other in others],
            generator.choice([5, 61, 61, 601]),
        )


def what_the_stranger_sees(seed, change_the_world=lambda app, owner: None):
    with local_stack(clock=StoppedClock(), policy=POLICY) as stack, watched(stack) as app:
        stranger = Stranger(app, owner_has_an_authenticator=True)
        change_the_world(app, stranger.owner)
        for burst, seconds in script(seed, stranger):
            for step in burst:
                stranger.play(step)
            stranger.follow_new_links()
            if seconds:
                app.advance(seconds)
                stranger.log_in_as_itself()  # A step may have logged it out.
        return stranger.seen


def differences(seed, world):
    here, there = what_the_stranger_sees(seed), what_the_stranger_sees(seed, OTHER_WORLDS[world])
    # A step that never gets past validation would show nothing.
    assert {operation for operation, status, *_ in here if status != 422} == set(operations())
    assert [status for _, status, *_ in here[1:12:2]] == [201, 200, 200, 204, 200, 201]
    return [pair for pair in zip(here, there, strict=False) if pair[0] != pair[1]]


@pytest.mark.parametrize(
    ("seed", "world"), [*QUICK, *(pytest.param(*case, marks=pytest.mark.slow) for case in THOROUGH)]
)
def test_a_stranger_sees_no_difference(seed, world):
    assert differences(seed, world)[:1] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [
        put_back.a_link_for_a_new_address_ends_only_when_the_next_is_mailed,
        put_back.recovery_shares_the_numbers_window_with_codes,
    ],
)
def test_those_scripts_find_a_leak_that_is_put_back(monkeypatch, fault):
    fault(monkeypatch)

    assert any(differences(seed, world) for seed, world in [*QUICK, *THOROUGH])


@pytest.mark.parametrize("fate", ["ok", "drop"])
def test_the_status_of_a_strangers_send_shows_nothing_of_the_owners_messages(fate):
    def status_seen(*, owner_is_busy):
        with local_stack(clock=StoppedClock(), policy=POLICY) as stack, watched(stack) as app:
            app.faults["sms"] = fate
            sent = app.send()
            app.faults["sms"] = "drop" if fate == "ok" else "ok"
            app.advance(5)
            if owner_is_busy:
                app.account()
                app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
                app.send(), app.send(bearer=ADMIN_KEY)
            app.drain()
            return len(sent["status_token"]), app.status(sent).everything

    seen = status_seen(owner_is_busy=True)

    assert seen == status_seen(owner_is_busy=False)
    assert ('"failed":true' in seen[1][1]) == (fate == "drop")
