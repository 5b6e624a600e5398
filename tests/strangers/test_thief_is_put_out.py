"""A thief acts for up to six days. The owner follows our messages, and then no way lets them in."""

import random

import pytest

from onetime.core.clock import DAY, HOUR
from onetime_tools.local.stack import local_stack
from tests.strangers import put_back
from tests.strangers.stranger import operations
from tests.strangers.thief import WITH_NO_BEARING_ON_AN_ACCOUNT, Thief
from tests.support.app import CODE_LOGIN, EMAIL, NEW_PASSWORD, PHONE, StoppedClock
from tests.support.invariants import watched

MOVES = sorted(operations().keys() - WITH_NO_BEARING_ON_AN_ACCOUNT)
_CHANGES = ["change_password", "change_email", "change_phone", "log_in", "confirm_link"]
_CHANGES += ["recover_by_email", "recover_by_sms"]
# The thief's many guesses afterwards are all judged, and not turned away by a limit.
_POLICY = CODE_LOGIN + "[limits]\nfailed_logins_per_login = { limit = 999, with_captcha = 999 }"


def by_mail(app, meanwhile):
    app.post("/v1/recovery/email", {"login": EMAIL})
    meanwhile()
    links = [m["link"] for m in app.messages(EMAIL) if m["link"]]
    token = links[-1].partition("#token=")[2] if links else "none"
    return app.confirm(token, password=NEW_PASSWORD).status == 200


def by_sms(app, meanwhile):
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    meanwhile()
    texts = [m["code"] for m in app.messages(PHONE) if "password" in m["text"] and m["code"]]
    opened = app.log_in(texts[-1] if texts else "none", "kim")
    meanwhile()
    return (
        opened.status == 200
        and app.me(opened, "/password", new_password=NEW_PASSWORD).status == 200
    )


def what_is_left_to_the_thief(recover, seed, tmp_path):
    generator = random.Random(seed)
    (policy := tmp_path / "policy.toml").write_text(_POLICY)
    with local_stack(clock=StoppedClock(), policy=policy) as stack, watched(stack) as app:
        account_id = app.account(locale="en").rpartition("/")[2]
        owners_passkey = app.add_passkey(app.log_in())
        thief, moves = Thief(app, generator), [*MOVES, *_CHANGES * 2]
        pause = generator.choice([60, HOUR, 6 * DAY // len(moves)])
        for move in generator.sample(moves, len(moves)):
            thief.play(move)
            app.advance(pause)

        def meanwhile():
            app.drain()
            for move in ("change_password", generator.choice(_CHANGES), "check_code"):
                thief.play(move)
            thief.overhear_a_login_code()

        # A change of password may end one recovery, and a message may have to wait for its turn.
        for _ in range(3):
            if recover(app, meanwhile):
                break
            app.advance(HOUR)
        else:
            return ["the owner stayed out"]
        left = thief.ways_in(account_id)
        if not left:
            me = app.me(app.log_in(NEW_PASSWORD))
            assert (me["email"], me["phone"]) == (EMAIL, PHONE)
            assert app.log_in_by_passkey(owners_passkey).status == 200
        return left


@pytest.mark.parametrize("recover", [by_mail, by_sms])
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 6))]
)
def test_nothing_is_left_to_the_thief(recover, seed, tmp_path):
    assert what_is_left_to_the_thief(recover, seed, tmp_path) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "found"),
    [
        (put_back.a_reset_keeps_the_thiefs_phone, "password"),
        (put_back.every_change_of_password_ends_recovery, "the owner stayed out"),
        (put_back.a_login_proof_outlives_a_reset, "earlier proof"),
        (put_back.any_address_of_the_account_adds_a_passkey, "passkey"),
    ],
)
def test_that_finds_a_fault_that_is_put_back(monkeypatch, tmp_path, fault, found):
    fault(monkeypatch)

    assert any(found in what_is_left_to_the_thief(by_mail, seed, tmp_path) for seed in range(6))
