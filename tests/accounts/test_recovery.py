import jwt
import pytest

from onetime.core.clock import DAY
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE, at_once, limits, outcomes
from tests.support.calls import JUDGE_TEMPORARY_PASSWORD, MARK_HANDED_OVER, SPEND_BUDGET
from tests.support.faults import Crash, after, crash, fault, lost_answer, never_answered, outage

ON_ISSUE = pytest.mark.stack('[recovery]\nrevoke_password = "on_issue"')
under_both_policies = pytest.mark.parametrize(
    "policy", ["on_change", pytest.param("on_issue", marks=ON_ISSUE)]
)
without_login_limits = limits(
    failed_logins_per_login_and_source=(99, 99), failed_logins_per_login=(99, 99)
)


@pytest.fixture
def account(app):
    return app.account()


def ask(app, login="kim", phone=PHONE):
    reply = app.post("/v1/recovery/sms", {"login": login, "phone": phone})
    app.drain()
    return reply


def texted(app):
    ask(app)
    return app.code()


def works(app, *passwords):
    return [app.log_in(password).status == 200 for password in passwords]


def test_a_temporary_password_is_good_only_for_setting_a_new_one(served):
    served.account()
    limited = served.log_in(texted(served))

    assert limited.json.keys() == {"token", "expires_in", "must_change_password"}
    assert limited["must_change_password"] is True
    assert (
        served.me(limited).status
        == served.me(limited, "/email", email=EMAIL, password="x").status
        == 401
    )
    key = jwt.PyJWK(served.get("/.well-known/jwks.json")["keys"][0])
    with pytest.raises(jwt.InvalidAudienceError):
        jwt.decode(limited["token"], key, algorithms=["ES256"], audience="onetime:session")

    assert served.me(served.me(limited, "/password", new_password=NEW_PASSWORD)).status == 200
    assert served.me(limited, "/password", new_password=PASSWORD).status == 401
    assert works(served, served.code(), PASSWORD, NEW_PASSWORD) == [False, False, True]


def test_a_temporary_password_works_once_and_the_old_one_until_a_new_one_is_saved(app, account):
    code = texted(app)

    assert works(app, f"{code[:3]} {code[3:]}", code, PASSWORD) == [True, False, True]
    assert (
        app.admin("POST", "/lookup", {"login": "kim"})["account"]["temporary_password"]["state"]
        == "used"
    )


@pytest.mark.race
def test_of_twenty_simultaneous_logins_with_it_one_succeeds(app, account):
    code = texted(app)

    assert outcomes(at_once(20, lambda _: app.log_in(code)))[200] == 1


def test_a_retry_of_that_login_gets_the_same_token_while_that_lasts(app, account):
    code = texted(app)
    first = app.log_in(code, key="k")

    app.advance(899)
    assert app.log_in(code, key="k").json == first.json
    assert app.log_in(code, key="other").status == 401
    app.advance(1)
    assert app.log_in(code, key="k").status == 401


@without_login_limits
def test_that_logins_key_gives_no_free_guesses(app, account):
    code = texted(app)
    app.log_in(code, key="k")

    assert [app.log_in(typed, key="k").status for typed in ["00000"] * 5 + [code]] == [401] * 6


@pytest.mark.stack('[recovery]\nrevoke_password = "on_use"')
def test_on_use_the_old_password_ends_with_that_login(app, account):
    assert works(app, PASSWORD, texted(app), PASSWORD) == [True, True, False]


@ON_ISSUE
def test_on_issue_the_old_password_ends_when_the_sms_is_accepted(app, account):
    code = texted(app)

    assert works(app, PASSWORD, code) == [False, True]


@under_both_policies
def test_a_refused_sms_leaves_the_account_as_it_was_and_costs_no_wait(app, account, policy):
    before = [item for item in app.stack.items() if item["pk"].startswith("account#")]
    app.faults["sms"] = "refuse"

    for _ in range(4):
        ask(app)

    assert [item for item in app.stack.items() if item["pk"].startswith("account#")] == before
    assert works(app, PASSWORD) == [True]
    assert len(app.events("delivery.failed")) == 4
    app.faults["sms"] = "ok"
    assert works(app, texted(app)) == [True]


@under_both_policies
@pytest.mark.parametrize("trouble", ["lost answer", "crash"])
def test_when_the_sms_may_have_gone_both_passwords_work_and_it_is_not_repeated(
    app, account, policy, trouble
):
    if trouble == "crash":
        with (
            fault(app, "sns:", lambda call, proceed: (proceed(), crash(call, proceed))),
            pytest.raises(Crash),
        ):
            ask(app)
    else:
        with fault(app, "sns:", lost_answer):
            ask(app)

    app.advance(120)
    app.drain()

    assert len(app.messages()) == 1
    assert works(app, PASSWORD, app.code()) == [True, True]


@ON_ISSUE
def test_a_password_that_is_changed_while_the_sms_is_on_its_way_is_not_revoked(app, account):
    session = app.log_in()

    def change():
        app.me(session, "/password", current_password=PASSWORD, new_password=NEW_PASSWORD)

    with fault(app, "sns:", after(change)):
        code = texted(app)

    assert works(app, code, NEW_PASSWORD) == [False, True]


@pytest.mark.parametrize(("seconds", "alive"), [(DAY - 1, True), (DAY, False)])
def test_a_temporary_password_lives_24_hours(app, account, seconds, alive):
    code = texted(app)
    app.advance(seconds)

    assert works(app, code) == [alive]


@without_login_limits
@pytest.mark.parametrize(("failures", "alive"), [(4, True), (5, False)])
def test_it_dies_at_the_fifth_failure_and_the_old_password_lives(app, account, failures, alive):
    code = texted(app)
    with fault(app, JUDGE_TEMPORARY_PASSWORD, lost_answer, once=True):
        works(app, *["00000"] * failures)

    assert works(app, PASSWORD, code) == [True, alive]


@pytest.mark.race
@without_login_limits
@pytest.mark.parametrize("manner", ["simultaneous", "in turn"])
def test_of_fifty_guesses_five_are_judged(app, account, manner):
    code = texted(app)

    guess = lambda number: app.log_in(f"{number:05}")  # noqa: E731
    replies = at_once(50, guess) if manner == "simultaneous" else map(guess, range(7))

    assert set(outcomes(replies)) == {"INVALID_CREDENTIALS"}
    (stored,) = [item["temporary"] for item in app.stack.items() if "temporary" in item]
    assert (len(stored["failures"]), works(app, code)) == (5, [False])


def test_one_is_issued_a_minute_and_only_the_newest_works(app, account):
    first = texted(app)
    app.advance(59)
    ask(app)
    assert len(app.messages()) == 1

    app.advance(1)
    second = texted(app)

    assert works(app, second, first) == [True, first == second]


def test_an_account_gets_three_in_ten_minutes_and_the_newest_goes_on_working(app, account):
    for _ in range(10):
        ask(app)
        app.advance(60)
    assert (len(app.messages()), works(app, app.code())) == (3, [True])

    ask(app)
    assert len(app.messages()) == 4


def test_a_request_that_comes_too_soon_waits_if_the_last_password_is_spent(app, account):
    app.log_in(texted(app))
    ask(app)

    for seconds, messages in ((59, 1), (1, 2)):
        app.advance(seconds)
        app.drain()
        assert len(app.messages()) == messages
    assert works(app, app.code()) == [True]


def double_tap(app, call, path, body):
    """The second request's worker runs while the first one's message is on its way."""

    def again():
        app.post(path, body)
        app.run_another_worker()

    app.post(path, body)
    with fault(app, call, after(again), once=True):
        app.drain()


def test_a_double_tap_sends_one_password_and_one_link(app, account):
    double_tap(app, "sns:", "/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    double_tap(app, "ses:", "/v1/recovery/email", {"login": "kim"})

    app.advance(60)
    token = app.token()

    assert (len(app.messages()), works(app, app.code())) == (2, [True])
    assert app.confirm(token, password=NEW_PASSWORD).status == 200


@ON_ISSUE
def test_a_request_that_waited_does_not_revoke_the_password_chosen_meanwhile(app, account):
    double_tap(app, "sns:", "/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    app.me(app.log_in(app.code()), "/password", new_password=NEW_PASSWORD)

    app.advance(60)
    app.drain()

    assert works(app, NEW_PASSWORD) == [True]


def test_an_sms_whose_last_note_got_no_answer_is_still_sent(app, account):
    with fault(app, MARK_HANDED_OVER, never_answered):
        ask(app)
    app.advance(30)
    app.drain()

    assert works(app, app.code()) == [True]


@limits(sms_per_number_block=(3, 3))
def test_codes_to_the_number_neither_hold_it_up_nor_show_it(app, account):
    ask(app)
    left = []
    for _ in range(3):
        app.advance(20)
        left.append(app.send()["sends_left"])

    ask(app)

    assert left == [2, 1, 0]
    assert works(app, app.code()) == [True]


def test_another_account_on_the_number_does_not_hold_it_up(app, account):
    app.account(username="lee", email=None)
    for _ in range(3):
        app.advance(60)
        ask(app, "lee")

    assert works(app, texted(app)) == [True]


def test_it_is_judged_when_the_logins_limits_are_spent_and_a_miss_looks_the_same(app, account):
    works(app, *["a wrong guess"] * 5)
    before, code = app.log_in("000000"), texted(app)

    miss = app.log_in("00000")
    assert (miss.outcome, miss.everything) == ("RATE_LIMITED", before.everything)
    session = app.me(app.log_in(code), "/password", new_password=NEW_PASSWORD)

    assert (session.status, works(app, NEW_PASSWORD)) == (200, [True])


def test_misses_behind_the_logins_limits_still_count_against_it(app, account):
    works(app, *["a wrong guess"] * 5)
    code = texted(app)

    assert works(app, *["00000"] * 5, code) == [False] * 6


@without_login_limits
def test_after_five_failures_in_thirty_days_it_has_14_digits_and_no_failure_ends_it(app, account):
    ask(app)
    app.advance(DAY)
    works(app, *["00000"] * 5)  # Nothing is live, so these are no guesses.
    lengths = []
    for failures in (3, 1, 1, 20):
        lengths.append(len(texted(app)))
        works(app, *["00000"] * failures)
        app.advance(600)

    assert (lengths, works(app, app.code())) == ([6, 6, 6, 14], [True])
    app.advance(30 * DAY)
    assert len(texted(app)) == 6


def test_changing_the_phone_ends_the_temporary_password_and_its_token(app, account):
    code = texted(app)
    limited = app.log_in(code)

    app.admin("PATCH", account, {"phone": "+821099998888"})

    assert works(app, code) == [False]
    assert app.me(limited, "/password", new_password=NEW_PASSWORD).status == 401


def test_every_request_gets_the_same_answer_and_only_the_match_a_message(app, account):
    app.account(username="lee", email=None, phone=None)
    app.admin("PATCH", app.account(username="park", email=None), {"status": "SUSPENDED"})

    misses = [
        ask(app, "nobody"),
        ask(app, phone="+821099998888"),
        ask(app, "lee"),
        ask(app, "park"),
    ]
    assert app.messages() == []
    match = ask(app, EMAIL, "010-2345-6789")

    assert all(reply.everything == match.everything for reply in misses)
    assert (match.status, len(app.messages(PHONE))) == (202, 1)


@pytest.mark.stack("[recovery]\nsms = false")
def test_sms_recovery_can_be_turned_off(app, account):
    assert (ask(app).status, app.messages()) == (404, [])


def test_a_token_that_a_phone_change_ended_is_not_revived_by_the_next_recovery(app, account):
    limited = app.log_in(texted(app))
    app.admin("PATCH", account, {"phone": "+821099998888"})

    ask(app, phone="+821099998888")

    assert app.me(limited, "/password", new_password=NEW_PASSWORD).status == 401


@ON_ISSUE
def test_an_sms_that_may_not_have_gone_does_not_replace_the_only_password(app, account):
    code = texted(app)
    app.advance(60)
    with fault(app, "sns:", crash), pytest.raises(Crash):
        ask(app)

    app.advance(120)
    app.drain()

    assert works(app, code) == [True]


def test_retries_through_an_outage_do_not_use_up_the_window(app, account):
    with fault(app, SPEND_BUDGET, outage):
        ask(app)
        for wait in (30, 60):
            app.advance(wait)
            app.drain()
    app.advance(120)
    app.drain()

    assert works(app, app.code()) == [True]
