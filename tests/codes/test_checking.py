import pytest

from onetime.codes import send
from onetime.core.clock import DAY
from tests.support.app import NO_ALLOWANCES, at_once, outcomes
from tests.support.calls import COUNT_REPLAY, JUDGE_GUESS
from tests.support.faults import after, conflict, fault, lost_answer, lost_answer_then, outage


def test_a_code_works_once(app):
    sent = app.send()

    assert app.check(sent).status == 200
    again = app.check(sent)
    assert (again.status, again.outcome) == (409, "ALREADY_USED")


def test_wrong_guesses_count_down_and_then_even_the_right_code_is_refused(app):
    sent = app.send()

    assert [app.guess_wrong(sent)["attempts_left"] for _ in range(5)] == [4, 3, 2, 1, 0]
    refused = app.check(sent)
    assert (refused.status, refused.outcome, refused["resend_in"]) == (410, "ATTEMPTS_EXCEEDED", 5)


def test_the_last_attempt_can_still_win(app):
    sent = app.send()
    app.guess_wrong(sent, times=4)

    assert app.check(sent).status == 200


@pytest.mark.race
def test_of_fifty_simultaneous_wrong_guesses_five_are_judged(app):
    sent = app.send()

    replies = at_once(50, lambda number: app.check(sent, f"{number:05}"))

    assert outcomes(replies) == {"WRONG_CODE": 5, "ATTEMPTS_EXCEEDED": 45}


@pytest.mark.race
def test_of_fifty_simultaneous_right_guesses_one_wins(app):
    sent = app.send()

    assert outcomes(at_once(50, lambda _: app.check(sent))) == {200: 1, "ALREADY_USED": 49}


def test_a_check_is_one_aws_call_right_or_wrong(app):
    sent = app.send()

    replies = [app.guess_wrong(sent), app.check(sent), app.check(sent)]

    assert [reply.calls for reply in replies] == [["dynamodb:UpdateItem"]] * 3


def test_the_code_from_before_a_resend_is_superseded_and_costs_a_guess(app, monkeypatch):
    codes = iter(["111111", "222222"])
    monkeypatch.setattr(send, "random_digits", lambda length: next(codes))
    sent = app.send()
    app.advance(5)
    app.send()

    late = app.check(sent, "111111")

    assert (late.status, late.outcome, late["attempts_left"]) == (409, "SUPERSEDED", 4)
    assert app.check(sent, "222222").status == 200


@pytest.mark.parametrize(
    "typed",
    ["012345", "012 345", "012-345", "０１２３４５", "٠١٢٣٤٥", "\u200e012\u00a0345\n", "012–345"],
)
def test_a_code_is_accepted_as_people_type_it(app, monkeypatch, typed):
    monkeypatch.setattr(send, "random_digits", lambda length: "012345")

    assert app.check(app.send(), typed).status == 200


def test_leading_zeros_count(app, monkeypatch):
    monkeypatch.setattr(send.secrets, "randbelow", lambda limit: 12345)
    sent = app.send()

    assert app.code() == "012345"
    assert app.check(sent, "12345").outcome == "WRONG_CODE"


@pytest.mark.parametrize(
    ("typed", "advice"),
    [(12345, "must be a string"), ("123", "4 to 14"), ("1" * 15, "4 to 14"), ("12345a", "digits")],
)
def test_what_cannot_be_a_code_costs_no_attempt(app, typed, advice):
    sent = app.send()

    refused = app.check(sent, typed)

    assert (refused.status, refused.outcome) == (422, "INVALID_REQUEST")
    assert advice in refused["detail"]
    assert str(typed) not in refused.text
    assert app.guess_wrong(sent)["attempts_left"] == 4


def test_a_forged_id_spends_none_of_the_recipients_attempts(app):
    sent = app.send()
    real = sent["verification_id"]

    for forged in ("x", "한글", "AAAA", real[:-4], real[:20] + real[20:].swapcase()):
        reply = app.check(sent.json | {"verification_id": forged})
        assert (reply.status, reply.outcome) == (410, "EXPIRED")

    assert app.guess_wrong(sent)["attempts_left"] == 4


def test_a_guess_whose_answer_is_lost_counts_once_even_with_another_between(app):
    sent = app.send()

    with fault(app, JUDGE_GUESS, lost_answer_then(lambda: app.guess_wrong(sent)), once=True):
        assert app.guess_wrong(sent)["attempts_left"] == 4

    assert app.guess_wrong(sent)["attempts_left"] == 2


def test_a_wrong_guess_whose_answer_is_lost_does_not_share_in_a_later_win(app):
    sent = app.send()

    with fault(app, JUDGE_GUESS, lost_answer_then(lambda: app.check(sent)), once=True):
        assert app.guess_wrong(sent).outcome == "WRONG_CODE"


@pytest.mark.parametrize("effect", [lost_answer, conflict])
def test_a_right_guess_wins_through_trouble_at_the_table(app, effect):
    sent = app.send()

    with fault(app, JUDGE_GUESS, effect, once=True):
        assert app.check(sent).status == 200


@pytest.mark.parametrize(
    ("service", "effect"),
    [("dynamodb:", outage), ("dynamodb:", conflict), ("secretsmanager:", outage)],
)
def test_an_outage_is_a_503_and_does_not_spend_the_code(app, service, effect):
    sent = app.send()
    app.advance(300)  # The signing key has to be fetched again.

    with fault(app, service, effect):
        assert app.check(sent).outcome == "UNAVAILABLE"

    assert app.check(sent).status == 200


class TestIdempotencyKey:
    def test_a_repeat_gets_the_same_proof_while_that_is_live(self, app):
        sent = app.send()
        first = app.check(sent, key="k")

        app.advance(899)
        assert app.check(sent, key="k").json == first.json
        app.advance(1)
        assert app.check(sent, key="k").outcome == "ALREADY_USED"
        assert len(app.logged("challenge_confirmed")) == 1

    def test_someone_elses_send_does_not_take_the_success_away(self, app):
        sent = app.send()
        code = app.code()
        first = app.check(sent, key="k")
        app.advance(5)
        app.send()

        assert app.check(sent, code, key="k").json == first.json

    def test_the_key_alone_yields_nothing(self, app):
        sent = app.send()
        app.check(sent, key="k")

        assert app.guess_wrong(sent, key="k").outcome == "IDEMPOTENCY_CONFLICT"
        assert app.check(sent, key="other").outcome == "ALREADY_USED"

    @pytest.mark.parametrize("replaced", [False, True])
    @pytest.mark.parametrize(("more", "outcome"), [(2, 200), (3, "ALREADY_USED")])
    def test_guesses_at_a_used_code_count_with_the_earlier_ones(self, app, replaced, more, outcome):
        sent = app.send()
        code = app.code()
        app.guess_wrong(sent, times=2)
        app.check(sent, key="k")
        if replaced:
            app.advance(5)
            app.send()

        with fault(app, COUNT_REPLAY, lost_answer, once=True):
            assert app.guess_wrong(sent, times=more, key="k").outcome == "IDEMPOTENCY_CONFLICT"

        assert [app.check(sent, code, key="k").outcome for _ in range(7)] == [outcome] * 7

    @pytest.mark.race
    def test_of_fifty_simultaneous_guesses_at_a_used_code_five_are_judged(self, app):
        sent = app.send()
        app.check(sent, key="k")

        replies = at_once(50, lambda number: app.check(sent, f"{number:05}", key="k"))

        assert outcomes(replies) == {"IDEMPOTENCY_CONFLICT": 5, "ALREADY_USED": 45}

    def test_a_guess_at_a_used_code_is_not_counted_against_its_successor(self, app):
        sent = app.send()
        app.check(sent, key="k")
        app.advance(5)

        with fault(app, COUNT_REPLAY, after(app.send), once=True):
            assert app.guess_wrong(sent, key="k").outcome == "UNAVAILABLE"

    def test_it_gives_no_free_guesses(self, app):
        sent = app.send()

        assert app.guess_wrong(sent, times=6, key="k").outcome == "ATTEMPTS_EXCEEDED"


class TestLongerCodes:
    def miss(self, app, count):
        """Guess wrong, five times a code, and return the length of the next code."""
        while count:
            app.guess_wrong(app.send(), times=min(count, 5))
            count -= min(count, 5)
            app.advance(600)
        length = app.send()["code_length"]
        assert len(app.code()) == length
        app.advance(600)
        return length

    @pytest.mark.stack(NO_ALLOWANCES)
    def test_codes_grow_at_25_and_at_250_wrong_guesses(self, app):
        assert [self.miss(app, count) for count in (24, 1, 224, 1)] == [6, 8, 8, 10]

    @pytest.mark.stack(NO_ALLOWANCES)
    def test_a_success_clears_nothing_and_adds_nothing(self, app):
        self.miss(app, 23)
        sent = app.send()
        app.guess_wrong(sent)
        app.check(sent)
        app.advance(5)

        assert [self.miss(app, count) for count in (0, 1)] == [6, 8]

    def test_wrong_guesses_are_forgotten_after_thirty_days(self, app):
        self.miss(app, 25)  # The last was 1,200 seconds ago.

        app.advance(30 * DAY - 1201)
        assert app.send()["code_length"] == 8
        app.advance(5)
        assert app.send()["code_length"] == 6
