import jwt
import pytest

from onetime.core.clock import DAY, HOUR
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE, at_once, limits, outcomes
from tests.support.faults import Crash, after, crash, fault, lost_answer, outage

ON_ISSUE = pytest.mark.stack('[recovery]\nrevoke_password = "on_issue"')
under_both_policies = pytest.mark.parametrize(
    "policy", ["on_use", pytest.param("on_issue", marks=ON_ISSUE)]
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


def test_the_old_password_works_until_the_temporary_one_is_used_which_then_lasts(app, account):
    code = texted(app)

    assert works(app, PASSWORD, code, PASSWORD, f"{code[:3]} {code[3:]}") == [
        True,
        True,
        False,
        True,
    ]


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
    with fault(app, "dynamodb:UpdateItem", lost_answer, nth=4):  # The one that counts the failure.
        works(app, *["00000"] * failures)

    assert works(app, PASSWORD, code, code) == [True, alive, alive]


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


def test_it_shares_the_numbers_window_with_codes_and_leaves_the_code_alone(app, account):
    sent = app.send()
    code = app.code()
    ask(app)  # Within the pause, so it waits.
    app.advance(60)
    app.drain()
    app.advance(60)
    ask(app)
    app.advance(60)
    ask(app)

    assert len(app.messages()) == 3
    assert app.send().outcome == "SEND_LIMIT_EXCEEDED"
    assert app.check(sent, code).status == 200


@without_login_limits
def test_it_grows_when_it_is_guessed_at_but_not_when_an_expired_one_is(app, account):
    ask(app)
    app.advance(DAY)
    works(app, *["00000"] * 5)
    lengths = []

    for _ in range(6):
        lengths.append(len(texted(app)))
        works(app, *["00000"] * 5)
        app.advance(600)

    assert lengths == [6, 6, 6, 6, 6, 8]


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


class TestResetLink:
    def ask(self, app, login="kim"):
        return app.post("/v1/recovery/email", {"login": login})

    def test_the_password_stays_until_a_new_one_is_chosen(self, app, account):
        code = texted(app)
        self.ask(app)
        token = app.token()
        session = app.log_in()

        assert app.confirm(token).outcome == "PASSWORD_REQUIRED"
        assert app.confirm(token, password=NEW_PASSWORD).status == 200

        assert works(app, PASSWORD, code, NEW_PASSWORD) == [False, False, True]
        assert app.me(session).status == 401

    @pytest.mark.parametrize(("seconds", "status"), [(HOUR - 1, 200), (HOUR, 400)])
    def test_it_lives_one_hour(self, app, account, seconds, status):
        self.ask(app)
        token = app.token()
        app.advance(seconds)

        assert "within one hour" in app.messages()[0]["text"]
        assert app.confirm(token, password=NEW_PASSWORD).status == status

    def test_every_login_gets_the_same_answer(self, app, account):
        app.account(username="lee", email=None)

        replies = [self.ask(app, login) for login in ("kim", "kim", "lee", "nobody")]
        app.drain()

        assert all(reply.everything == replies[0].everything for reply in replies)
        assert len(app.messages()) == 1


def test_a_token_that_a_phone_change_ended_is_not_revived_by_the_next_recovery(app, account):
    limited = app.log_in(texted(app))
    app.admin("PATCH", account, {"phone": "+821099998888"})

    ask(app, phone="+821099998888")

    assert app.me(limited, "/password", new_password=NEW_PASSWORD).status == 401


def test_an_sms_that_may_not_have_gone_does_not_replace_the_only_password(app, account):
    code = texted(app)
    app.log_in(code)
    app.advance(60)
    with fault(app, "sns:", crash), pytest.raises(Crash):
        ask(app)

    app.advance(120)
    app.drain()

    assert works(app, code) == [True]


def test_retries_through_an_outage_do_not_use_up_the_numbers_window(app, account):
    def budget_is_down(call, proceed):
        return outage(call, proceed) if b"budget#" in call.request.get_data() else proceed()

    with fault(app, "dynamodb:UpdateItem", budget_is_down):
        ask(app)
        for wait in (30, 60):
            app.advance(wait)
            app.drain()
    app.advance(120)
    app.drain()

    assert works(app, app.code()) == [True]
