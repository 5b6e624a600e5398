import pytest

from onetime.core.clock import DAY, HOUR
from tests.accounts.test_recovery import texted, works
from tests.support.app import NEW_PASSWORD, PASSWORD, at_once, limits, outcomes


@pytest.fixture
def account(app):
    return app.account()


def ask(app, login="kim"):
    return app.post("/v1/recovery/email", {"login": login})


def test_the_password_stays_until_a_new_one_is_chosen(app, account):
    code = texted(app)
    ask(app)
    token = app.token()
    session = app.log_in()

    assert app.confirm(token).outcome == "PASSWORD_REQUIRED"
    assert app.confirm(token, password=NEW_PASSWORD).status == 200

    assert works(app, PASSWORD, code, NEW_PASSWORD) == [False, False, True]
    assert app.me(session).status == 401


def reset(app, **more):
    ask(app)
    return app.confirm(app.token(), password=NEW_PASSWORD, **more)


@limits(failed_logins_per_login=(5, 5), failed_logins_per_source=(5, 5))
def test_its_source_and_its_device_token_each_have_a_fresh_counter(app, account):
    intruder = app.log_in()["device_token"]
    works(app, *["a wrong guess"] * 5)
    device = reset(app)["device_token"]
    for _ in range(6):
        app.log_in("a wrong guess", device_token=intruder, ip="192.0.2.1")

    assert app.log_in(NEW_PASSWORD, ip="192.0.2.2").status == 429
    assert app.log_in(NEW_PASSWORD, device_token=intruder).status == 200
    guesses = [app.log_in("a wrong guess").status for _ in range(6)]
    assert guesses == [401] * 5 + [429]
    assert app.log_in(NEW_PASSWORD, device_token=device).status == 200


@limits(failed_logins_per_login=(1, 1))
def test_its_source_is_like_any_other_after_a_day(app, account):
    reset(app)
    app.advance(DAY - 1)
    app.log_in("a wrong guess", ip="192.0.2.1")

    assert works(app, NEW_PASSWORD) == [True]
    app.advance(1)
    assert works(app, NEW_PASSWORD) == [False]


@pytest.mark.race
def test_a_retry_under_the_same_key_is_the_same_success(app, account):
    ask(app)
    token = app.token()

    def confirm(password=NEW_PASSWORD, key="k"):
        return app.confirm(token, password=password, key=key)

    assert len({(r.status, r.text) for r in at_once(5, lambda _: confirm())}) == 1
    assert (confirm().status, confirm(key="other").outcome) == (200, "LINK_INVALID")
    assert len(app.events("account.password_changed")) == 1
    guesses = [confirm(f"a wrong guess {n}") for n in range(6)]
    assert outcomes(guesses) == {"IDEMPOTENCY_CONFLICT": 5, "RATE_LIMITED": 1}


def test_that_retry_yields_no_device_token_once_the_password_has_changed(app, account):
    reset(app, key="k")
    token = app.messages()[0]["link"].partition("#token=")[2]
    for old, new in ((NEW_PASSWORD, PASSWORD), (PASSWORD, NEW_PASSWORD)):
        app.me(app.log_in(old), "/password", current_password=old, new_password=new)

    assert app.confirm(token, password=NEW_PASSWORD, key="k").outcome == "LINK_INVALID"


def test_a_strangers_requests_do_not_delay_the_link_after_a_password_change(app, account):
    for _ in range(5):
        ask(app)
        app.drain()
        app.advance(60)
    app.me(app.log_in(), "/password", current_password=PASSWORD, new_password=NEW_PASSWORD)
    app.drain()

    assert reset(app).status == 200


def test_the_owner_of_a_pending_account_gets_its_link(app):
    app.account(email_verified=False)
    app.drain()
    app.advance(DAY)

    assert (reset(app).status, works(app, NEW_PASSWORD)) == (200, [True])


@pytest.mark.parametrize(("seconds", "status"), [(HOUR - 1, 200), (HOUR, 400)])
def test_it_lives_one_hour(app, account, seconds, status):
    ask(app)
    token = app.token()
    app.advance(seconds)

    assert "within one hour" in app.messages()[0]["text"]
    assert app.confirm(token, password=NEW_PASSWORD).status == status


def test_every_login_gets_the_same_answer(app, account):
    app.account(username="lee", email=None)

    replies = [ask(app, login) for login in ("kim", "kim", "lee", "nobody")]
    app.drain()

    assert all(reply.everything == replies[0].everything for reply in replies)
    assert len(app.messages()) == 1
