"""Only a failure uses up a limit on failures."""

from types import SimpleNamespace

import pytest

from onetime.abuse import attempts
from tests.support.app import NEW_PASSWORD, PASSWORD, PHONE, at_once, outcomes
from tests.support.calls import FREE_PLACE, HOLD_PLACE, JUDGE_TEMPORARY_PASSWORD, KEEP_PLACE, Named
from tests.support.faults import (
    Crash,
    conflict,
    crash,
    fault,
    lost_answer_then,
    never_answered,
    outage,
)

WRONG = "a wrong guess"


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setattr(attempts, "time", SimpleNamespace(sleep=lambda _: None))


def wrong_guesses_left(app):
    return outcomes(app.log_in(WRONG) for _ in range(7)).get("INVALID_CREDENTIALS", 0)


@pytest.mark.parametrize("call", ["dynamodb:GetItem", "dynamodb:Transact", "secretsmanager:"])
def test_outages_do_not_lock_a_right_password_out(app, call):
    app.account()
    app.advance(300)  # The signing key has to be fetched again.

    with fault(app, call, outage):
        assert outcomes(app.log_in() for _ in range(6)) == {"UNAVAILABLE": 6}

    assert (app.log_in().status, wrong_guesses_left(app)) == (200, 5)


@pytest.mark.parametrize("effect", [outage, conflict])
def test_outages_do_not_lock_a_right_redeem_code_out(app, effect):
    (code,) = app.coupons()

    with fault(app, "dynamodb:Transact", effect):
        assert outcomes(app.redeem(code) for _ in range(11)) == {"UNAVAILABLE": 11}

    assert app.redeem(code).status == 201


def test_a_count_that_applied_without_any_answer_is_given_back(app):
    app.account()

    with fault(app, HOLD_PLACE, never_answered):
        assert outcomes(app.log_in() for _ in range(6)) == {"UNAVAILABLE": 6}

    assert wrong_guesses_left(app) == 5


def test_the_places_of_functions_that_died_lapse(app, no_waiting):
    app.account()
    for _ in range(5):
        with (
            fault(app, FREE_PLACE, crash),
            pytest.raises(Crash),
        ):
            app.log_in()

    app.advance(29)
    assert app.log_in().outcome == "UNAVAILABLE"
    app.advance(1)
    assert (app.log_in().status, wrong_guesses_left(app)) == (200, 5)


def test_attempts_that_hold_every_place_do_not_hold_up_a_temporary_password(app, no_waiting):
    app.account()
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    app.drain()
    for _ in range(5):
        with fault(app, FREE_PLACE, crash), pytest.raises(Crash):
            app.log_in()
    assert app.log_in().outcome == "UNAVAILABLE"

    assert app.log_in(app.code()).status == 200


def test_while_failures_cannot_be_recorded_no_answer_tells_right_from_wrong(app):
    app.account()

    with fault(app, KEEP_PLACE, outage):
        assert app.log_in().text == app.log_in(WRONG).text


def test_a_wrong_password_counts_even_if_the_answer_is_then_a_503(app):
    app.account()

    with fault(app, JUDGE_TEMPORARY_PASSWORD, outage):
        assert outcomes(app.log_in(WRONG) for _ in range(2)) == {"UNAVAILABLE": 2}

    assert wrong_guesses_left(app) == 3


@pytest.mark.parametrize("write", [HOLD_PLACE, FREE_PLACE], ids=["counting", "giving back"])
def test_a_lost_answer_changes_no_count_however_many_come_between(app, write):
    app.account()
    app.log_in(WRONG)
    others = lost_answer_then(lambda: [app.log_in() for _ in range(4)])

    with fault(app, write, others, once=True):
        assert app.log_in().status == 200

    counts = [item["count"] for item in app.stack.items() if item["pk"].startswith("limit#")]
    assert (counts, wrong_guesses_left(app)) == ([1, 1, 1], 4)


@pytest.mark.race
def test_ten_simultaneous_right_logins_all_get_in(app):
    app.account()

    assert outcomes(at_once(10, lambda _: app.log_in())) == {200: 10}


@pytest.mark.race
def test_twenty_simultaneous_valid_redemptions_are_all_granted(app):
    codes = app.coupons(20)

    assert outcomes(at_once(20, lambda number: app.redeem(codes[number]))) == {201: 20}


@pytest.mark.race
def test_asking_for_the_password_again_costs_nothing_if_it_is_right(app):
    app.account()
    session = app.log_in()

    def change(new):
        return app.me(session, "/password", current_password=PASSWORD, new_password=new)

    assert outcomes(at_once(8, lambda _: change("short"))) == {"WEAK_PASSWORD": 8}
    assert change(NEW_PASSWORD).status == 200


def test_a_login_takes_six_table_calls_and_an_owners_read_takes_one(app):
    app.account()

    session = app.log_in()

    assert len(session.table_calls) <= 6
    assert len(app.me(session).table_calls) == 1


def test_logins_whose_transactions_collide_are_still_counted_exactly(app):
    def collide(call, proceed):
        is_on_counters = Named("dynamodb:TransactWriteItems", b"#hold").matches(call)
        return conflict(call, proceed) if is_on_counters else proceed()

    app.account()
    app.stack.wire.interceptors.append(collide)

    assert [app.log_in().status for _ in range(6)] == [200] * 6
    assert [app.log_in("a wrong guess").status for _ in range(6)] == [401] * 5 + [429]


def test_a_source_that_is_guessing_makes_no_transactions_that_could_cancel_other_writes(app):
    app.account()
    app.log_in("a wrong guess")

    guesses = [app.log_in("a wrong guess", ip=f"198.51.100.{n % 2}") for n in range(10)]

    later = [call for guess in guesses[2:] for call in guess.table_calls]
    assert "dynamodb:TransactWriteItems" not in later


def test_the_work_of_a_guess_does_not_show_that_the_owner_has_just_mistyped(app):
    app.account()
    app.log_in("a typo")

    owners = app.log_in("a guess", ip="192.0.2.1")
    nobodys = app.log_in("a guess", "nobody@example.com", ip="192.0.2.2")

    assert owners.everything == nobodys.everything


def test_a_temporary_password_works_while_writes_to_the_counters_keep_colliding(app):
    app.account()
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    app.drain()

    with fault(app, HOLD_PLACE, conflict):
        assert app.log_in(app.code())["must_change_password"] is True
