import pytest

from tests.support.app import EMAIL, PHONE, at_once, outcomes
from tests.support.calls import COMMIT_CODE, COUNTS_OF_A_SEND
from tests.support.faults import Crash, after, crash, fault, lost_answer, lost_answer_then, outage


@pytest.mark.parametrize(("to", "sends_left"), [(PHONE, 2), (EMAIL, 4)])
def test_the_code_in_the_message_verifies_the_address(app, to, sends_left):
    sent = app.send(to, purpose="sign_up")

    assert sent.status == 201
    assert sent.json | {"verification_id": "", "reference": "", "status_token": ""} == {
        "status_token": "",
        "verification_id": "",
        "reference": "",
        "to": to,
        "code_length": 6,
        "expires_in": 600,
        "resend_in": 5,
        "other_channel_in": None,
        "sends_left": sends_left,
        "attempts_left": 5,
        "delivery": "accepted",
        "other_channels": [],
    }
    verified = app.check(sent)
    assert (verified.status, verified["to"], verified["purpose"]) == (200, to, "sign_up")


def three_sends(app):
    """Send at 14:20:00, :05 and :10."""
    replies = [app.send()]
    for _ in range(2):
        app.advance(5)
        replies.append(app.send())
    return replies


def test_a_slot_returns_when_the_oldest_send_leaves_the_window(app):
    replies = three_sends(app)
    assert [(r["sends_left"], r["resend_in"]) for r in replies] == [(2, 5), (1, 5), (0, 590)]

    app.advance(5)
    fourth = app.send()
    assert (fourth.status, fourth.outcome) == (429, "SEND_LIMIT_EXCEEDED")
    assert (fourth["retry_after"], fourth.headers["Retry-After"]) == (585, "585")

    app.advance(584)  # 14:29:59
    assert app.send()["retry_after"] == 1
    app.advance(1)
    again = app.send()
    assert (again.status, again["sends_left"], again["resend_in"]) == (201, 0, 5)
    assert len(app.messages()) == 4


@pytest.mark.parametrize(("seconds", "outcome"), [(599, 200), (600, "EXPIRED")])
def test_a_code_lives_ten_minutes_from_the_last_send(app, seconds, outcome):
    third = three_sends(app)[-1]

    app.advance(seconds)

    assert app.check(third).outcome == outcome


def test_sends_are_five_seconds_apart(app):
    app.send()

    app.advance(4)
    assert app.send()["retry_after"] == 1
    app.advance(1)
    assert app.send().status == 201


def test_all_purposes_share_the_window_and_one_live_code(app):
    first = app.send(purpose="sign_up")
    first_code = app.code()
    app.advance(5)

    second = app.send(purpose="payment")

    assert second["sends_left"] == 1
    assert app.check(first, first_code).outcome == "EXPIRED"
    assert app.check(first).outcome == "EXPIRED"
    assert app.guess_wrong(second)["attempts_left"] == 4
    assert app.check(second)["purpose"] == "payment"


@pytest.mark.race
def test_of_fifty_simultaneous_sends_one_goes_out(app):
    replies = at_once(50, lambda _: app.send())

    assert outcomes(replies) == {201: 1, "SEND_LIMIT_EXCEEDED": 49}
    assert len(app.messages()) == 1


def test_a_resend_keeps_the_id_and_resets_the_attempts(app):
    first = app.send()
    app.guess_wrong(first, times=5)
    app.advance(5)

    second = app.send()

    assert second["verification_id"] == first["verification_id"]
    assert app.guess_wrong(first)["attempts_left"] == 4
    assert app.check(first).status == 200


@pytest.mark.parametrize("ending", ["used", "expired"])
def test_a_finished_verification_is_not_continued(app, ending):
    first = app.send()
    if ending == "used":
        app.check(first)
    app.advance(5 if ending == "used" else 600)

    second = app.send()

    assert second["verification_id"] != first["verification_id"]
    assert app.check(first).status != 200
    assert app.check(second).status == 200


def test_a_code_used_during_its_resend_does_not_succeed_twice_under_one_id(app):
    first = app.send()
    app.advance(5)

    with fault(app, "sns:", after(lambda: app.check(first))):
        second = app.send()

    assert second["verification_id"] != first["verification_id"]
    assert app.check(first).outcome == "ALREADY_USED"
    assert app.check(second).status == 200


@pytest.mark.parametrize(("to", "channel"), [(PHONE, "sms"), (EMAIL, "email")])
def test_a_refused_resend_leaves_the_code_its_attempts_and_the_slots(app, to, channel):
    sent = app.send(to)
    app.guess_wrong(sent, times=2)
    app.advance(5)

    app.faults[channel] = "refuse"
    assert {(r.status, r.outcome) for r in (app.send(to), app.send(to))} == {
        (503, "DELIVERY_FAILED")
    }
    app.faults[channel] = "ok"

    assert app.guess_wrong(sent)["attempts_left"] == 2
    assert app.check(sent).status == 200
    assert app.send(to)["sends_left"] == sent["sends_left"]  # The first was confirmed.


def test_a_code_cannot_be_guessed_at_before_the_provider_has_taken_it(app):
    sent = app.send()
    app.guess_wrong(sent, times=5)
    app.advance(5)
    guesses = []

    with fault(app, "sns:", after(lambda: guesses.append(app.guess_wrong(sent)))):
        app.send()

    assert guesses[0].outcome == "ATTEMPTS_EXCEEDED"


def test_when_the_providers_answer_is_lost_the_new_code_is_live(app):
    with fault(app, "sns:", lost_answer):
        sent = app.send()

    assert (sent["delivery"], sent["sends_left"]) == ("unconfirmed", 2)
    assert len(app.messages()) == 1
    assert app.check(sent).status == 200


def test_a_crash_costs_the_slot_and_keeps_the_previous_code(app):
    sent = app.send()
    app.advance(5)
    with fault(app, "sns:", crash), pytest.raises(Crash):
        app.send()

    app.advance(29)
    assert app.send()["retry_after"] == 1
    assert app.check(sent).status == 200
    app.advance(1)
    assert app.send()["sends_left"] == 1  # Of three, this one and the crashed one are gone.


@pytest.mark.parametrize("provider", ["ok", "refuse"])
def test_a_send_that_has_lost_its_lease_changes_nothing(app, provider):
    later = []

    def another_send_after_the_lease():
        app.advance(30)
        later.extend([app.send(), app.code()])
        app.faults["sms"] = provider

    with fault(app, "sns:", after(another_send_after_the_lease), once=True):
        assert app.send().status >= 500

    assert app.send().outcome == "SEND_LIMIT_EXCEEDED"
    assert app.check(*later).status == 200


def test_every_write_of_a_send_survives_a_lost_answer(app):
    writes = [*COUNTS_OF_A_SEND, COMMIT_CODE]
    assert len(app.send("+821023450000").table_calls) <= len(writes)

    for number, write in enumerate(writes, start=1):
        to = f"+82102345000{number}"
        with fault(app, write, lost_answer, once=True):
            sent = app.send(to)

        assert (sent.status, sent["sends_left"], len(app.messages(to))) == (201, 2, 1)
        assert app.check(sent).status == 200


def test_a_repeated_commit_does_not_reset_the_attempts(app):
    sent = app.send()
    app.advance(5)

    guesses = lost_answer_then(lambda: app.guess_wrong(sent, times=5))
    with fault(app, COMMIT_CODE, guesses, once=True):
        assert app.send().status == 201

    assert app.check(sent).outcome == "ATTEMPTS_EXCEEDED"


@pytest.mark.parametrize("service", ["dynamodb:", "secretsmanager:"])
def test_nothing_is_sent_without_the_table_or_the_keys(app, service):
    app.stack.cold_start()

    with fault(app, service, outage):
        reply = app.send()

    assert (reply.status, reply.outcome, app.messages()) == (503, "UNAVAILABLE", [])


class TestIdempotencyKey:
    def test_a_repeat_gets_the_same_answer_and_no_second_message(self, app):
        first = app.send(key="k")
        app.advance(599)

        assert app.send("010-2345-6789", key="k").json == first.json
        assert len(app.messages()) == 1

    def test_it_is_forgotten_with_its_code(self, app):
        app.send(key="k")
        app.advance(600)

        assert app.check(app.send(key="k")).status == 200

    def test_another_key_is_another_send(self, app):
        app.send(key="k")
        app.advance(5)

        assert app.send(key="other")["sends_left"] == 1

    def test_another_body_is_a_conflict(self, app):
        app.send(key="k")

        assert app.send(key="k", purpose="payment").outcome == "IDEMPOTENCY_CONFLICT"

    def test_a_repeat_during_the_first_is_a_conflict(self, app):
        repeats = []

        with fault(app, "sns:", after(lambda: repeats.append(app.send(key="k")))):
            app.send(key="k")

        assert (repeats[0].status, repeats[0].outcome) == (409, "IDEMPOTENCY_CONFLICT")

    def test_a_refusal_is_not_remembered(self, app):
        app.faults["sms"] = "refuse"
        app.send(key="k")
        app.faults["sms"] = "ok"

        assert app.send(key="k").status == 201


@pytest.mark.stack(
    '[codes]\ntest_recipients = [{to = "+447400123456", code = "40713958", until = 2026-03-02}]'
)
class TestListedTestRecipient:
    def test_it_takes_the_fixed_code_and_is_sent_nothing(self, app):
        sent = app.send("+44 7400 123456")

        assert (sent["code_length"], app.messages()) == (8, [])
        assert app.check(sent, "40713958").status == 200

    def test_its_attempts_count(self, app):
        sent = app.send("+447400123456")
        app.guess_wrong(sent, times=5)

        assert app.check(sent, "40713958").outcome == "ATTEMPTS_EXCEEDED"

    def test_it_is_an_ordinary_number_after_its_last_day(self, app):
        app.advance(9 * 3600 + 40 * 60 - 1)  # 23:59:59
        assert app.send("+447400123456").status == 201
        app.advance(1)
        assert app.send("+447400123456").outcome == "DESTINATION_NOT_ALLOWED"
