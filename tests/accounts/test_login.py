import json

import argon2
import jwt
import pytest

from onetime.core.clock import DAY, HOUR
from tests.support.app import (
    EMAIL,
    NEW_PASSWORD,
    PASSWORD,
    at_once,
    limits,
    outcomes,
    with_captcha,
)
from tests.support.calls import ROTATE_REFRESH_TOKEN
from tests.support.faults import fault, lost_answer, outage

WRONG = "a wrong guess"


@pytest.fixture
def hashes(monkeypatch, full_cost_hashing):
    """The parameters of each Argon2 hash that a password is compared with."""
    compared, verify = [], argon2.PasswordHasher.verify

    def noting(self, password_hash, password):
        compared.append(argon2.extract_parameters(password_hash))
        return verify(self, password_hash, password)

    monkeypatch.setattr(argon2.PasswordHasher, "verify", noting)
    return compared


def use_up_the_logins_limit(app, login=EMAIL):
    replies = [app.log_in(WRONG, login, ip=f"198.51.100.{n // 5}") for n in range(20)]
    assert outcomes(replies) == {"INVALID_CREDENTIALS": 20}


def refresh(app, session, key=None):
    return app.post("/v1/sessions/refresh", {"refresh_token": session["refresh_token"]}, key=key)


def test_a_login_yields_a_token_that_any_backend_can_verify(served):
    path = served.account()
    session = served.log_in(login=" Kim@Example.com ")

    key = jwt.PyJWK(served.get("/.well-known/jwks.json")["keys"][0])
    claims = jwt.decode(session["token"], key, algorithms=["ES256"], audience="onetime:session")

    assert path.endswith(claims["sub"])
    assert (session["expires_in"], session["must_change_password"]) == (HOUR, False)
    assert session["refresh_token"].split(".")[1] not in json.dumps(served.stack.items())


def test_a_session_lasts_an_hour_and_a_proof_is_none(app):
    app.account()
    session = app.log_in()

    assert app.me({"token": app.proof()}).status == app.me({"token": None}).status == 401
    app.advance(HOUR - 1)
    assert app.me(session).status == 200
    app.advance(1)
    assert app.me(session).status == 401


def test_every_failure_does_the_same_work_and_gets_the_same_answer(app, hashes):
    app.account()
    app.account(username="pending", email="pending@example.com", email_verified=False)
    app.admin("PATCH", app.account(username="suspended", email=None), {"status": "SUSPENDED"})
    app.account(username="passwordless", email=None, password=None)
    others = ["pending", "suspended", "passwordless", "nobody", "nobody@example.com", "@@"]

    # Each comes from its own source, since a source's earlier failures change the calls.
    replies = [app.log_in(WRONG)]
    replies += [app.log_in(PASSWORD, login, ip=f"192.0.2.{n}") for n, login in enumerate(others)]

    assert replies[0].outcome == "INVALID_CREDENTIALS"
    assert all(reply.everything == replies[0].everything for reply in replies)
    assert hashes == [hashes[0]] * len(replies)
    assert hashes[0].type is argon2.Type.ID


@pytest.mark.parametrize("login", [EMAIL, "nobody@example.com"])
def test_real_and_unknown_logins_hit_the_same_limits(app, hashes, login):
    app.account()

    use_up_the_logins_limit(app, login)

    for ip in ("198.51.100.0", "192.0.2.1"):
        refused = app.log_in(PASSWORD, login, ip=ip)
        assert (refused.outcome, refused["retry_after"]) == ("RATE_LIMITED", 600)
    assert len(hashes) == 20


@pytest.mark.race
def test_of_fifty_simultaneous_guesses_five_are_hashed(app, hashes):
    app.account()

    replies = at_once(50, lambda _: app.log_in(WRONG))

    assert outcomes(replies) == {"INVALID_CREDENTIALS": 5, "RATE_LIMITED": 45}
    assert len(hashes) == 5


@limits(failed_logins_per_source=(3, 3), failed_logins_per_login=(1, 1))
def test_a_source_cannot_spray_and_its_refused_tries_cost_the_owner_nothing(app):
    app.account()

    replies = [app.log_in(WRONG, login) for login in ("a", "b", "c", EMAIL)]

    assert [reply.status for reply in replies] == [401, 401, 401, 429]
    assert app.log_in(ip="192.0.2.1").status == 200


def test_a_success_is_given_back_and_clears_no_failure(app):
    app.account()
    for _ in range(4):
        app.log_in(WRONG)

    assert outcomes(app.log_in() for _ in range(6)) == {200: 6}
    assert [app.log_in(WRONG).status for _ in range(2)] == [401, 429]


class TestKnownDevice:
    @limits(failed_logins_per_source=(5, 5))
    def test_its_owner_gets_in_after_a_stranger_has_used_up_every_limit(self, app):
        app.account()
        device = app.log_in()["device_token"]
        use_up_the_logins_limit(app)

        assert app.log_in(ip="198.51.100.0").status == 429
        assert app.log_in(ip="198.51.100.0", device_token=device)["device_token"] == device

    def test_it_has_five_guesses_of_its_own(self, app):
        app.account()
        device = app.log_in()["device_token"]

        replies = [app.log_in(WRONG, device_token=device) for _ in range(6)]

        assert outcomes(replies) == {"INVALID_CREDENTIALS": 5, "RATE_LIMITED": 1}
        assert app.log_in().status == 200

    def test_another_accounts_token_or_a_forged_one_is_worth_nothing(self, app):
        app.account()
        app.account(username="lee", email=None)
        strangers = app.log_in(login="lee")["device_token"]
        use_up_the_logins_limit(app)

        tokens = (strangers, "x", "a.0.b", "한..")
        assert outcomes(app.log_in(device_token=token) for token in tokens) == {"RATE_LIMITED": 4}

    def test_tokens_from_before_a_password_change_work_and_share_one_counter(self, app):
        app.account()
        sessions = [app.log_in() for _ in range(2)]
        app.me(sessions[0], "/password", current_password=PASSWORD, new_password=NEW_PASSWORD)
        use_up_the_logins_limit(app)
        old = [session["device_token"] for session in sessions]

        renewed = app.log_in(NEW_PASSWORD, device_token=old[0])["device_token"]
        guesses = [app.log_in(WRONG, device_token=old[n % 2]) for n in range(6)]

        assert outcomes(guesses) == {"INVALID_CREDENTIALS": 5, "RATE_LIMITED": 1}
        assert app.log_in(NEW_PASSWORD, device_token=renewed).status == 200

    def test_a_former_intruders_token_cannot_make_the_owners_worse_than_none(self, app):
        app.account()
        intruder, owner = app.log_in(), app.log_in()
        app.me(owner, "/password", current_password=PASSWORD, new_password=NEW_PASSWORD)

        for _ in range(5):
            app.log_in(WRONG, device_token=intruder["device_token"], ip="192.0.2.1")

        assert app.log_in(NEW_PASSWORD, device_token=owner["device_token"]).status == 200

    def test_a_former_intruders_token_does_not_show_the_owners_new_address(self, app):
        path, old = app.account(), app.log_in()
        app.me(old, "/password", current_password=PASSWORD, new_password=NEW_PASSWORD)
        app.admin("PATCH", path, {"email": "new@example.com"})

        def tries(login):
            return [app.log_in(WRONG, login, device_token=old["device_token"]) for _ in range(7)]

        assert outcomes(tries("new@example.com")) == outcomes(tries("nobody@example.com"))


@with_captcha
def test_a_captcha_lets_the_owner_in_from_a_new_device_and_comes_before_any_hash(app, hashes):
    app.account()
    use_up_the_logins_limit(app)

    refused = [app.log_in(), app.log_in(captcha_token=app.solve("send_code"))]
    assert (outcomes(refused), len(hashes)) == ({"CAPTCHA_REQUIRED": 2}, 20)

    assert app.log_in(captcha_token=app.solve(refused[0]["action"])).status == 200


class TestRefreshToken:
    @pytest.fixture
    def session(self, app):
        app.account()
        return app.log_in()

    @pytest.mark.parametrize("later", ["a minute has passed", "its successor has been used"])
    def test_reuse_ends_its_chain_and_no_other(self, app, session, later):
        other, second = app.log_in(), refresh(app, session, key="k")
        assert second["device_token"] == session["device_token"]
        assert app.me(second).status == 200
        if later == "a minute has passed":
            app.advance(60)
            key = "another"
        else:
            second, key = refresh(app, second), "k"

        assert [refresh(app, s, key).status for s in (session, second, other)] == [401, 401, 200]
        assert app.me(second).status == 401

    @pytest.mark.race
    def test_twenty_simultaneous_uses_get_one_successor(self, app, session):
        replies = at_once(20, lambda _: refresh(app, session))

        assert (outcomes(replies), len({reply.text for reply in replies})) == ({200: 20}, 1)
        assert refresh(app, replies[0]).status == 200

    def test_a_repeat_gets_the_same_answer_for_a_minute(self, app, session):
        first = refresh(app, session)
        app.advance(59)

        assert refresh(app, session).json == first.json

    def test_a_repeat_under_the_same_key_gets_the_same_successor_at_any_time(self, app, session):
        first = refresh(app, session, key="k")
        app.advance(DAY)

        again = refresh(app, session, key="k")

        assert again["refresh_token"] == first["refresh_token"]
        assert app.me(again).status == refresh(app, again).status == 200

    def test_logging_out_ends_the_access_token_and_no_other(self, app, session):
        (coupon,), other = app.coupons(), app.log_in()

        app.post("/v1/sessions/revoke", {"refresh_token": session["refresh_token"]})

        assert app.post("/v1/redemptions", {"code": coupon}, bearer=session["token"]).status == 401
        assert [app.me(session).status, app.me(other).status] == [401, 200]

    def test_each_lives_thirty_days(self, app, session):
        for _ in range(2):
            app.advance(30 * DAY - 1)
            session = refresh(app, session)
        assert session.status == 200

        app.advance(30 * DAY)
        assert refresh(app, session).status == 401

    def test_revoking_ends_it_and_can_be_repeated(self, app, session):
        body = {"refresh_token": session["refresh_token"]}

        assert [app.post("/v1/sessions/revoke", body).status for _ in range(2)] == [204, 204]
        assert refresh(app, session).status == 401

    @pytest.mark.stack("[accounts]\nrefresh_grace = 0")
    def test_neither_a_lost_answer_nor_an_outage_counts_as_reuse(self, app, session):
        with fault(app, ROTATE_REFRESH_TOKEN, lost_answer, once=True):
            session = refresh(app, session)
        app.advance(300)
        with fault(app, "secretsmanager:", outage):
            assert refresh(app, session).status == 503

        assert refresh(app, session).status == 200


@limits(failed_logins_per_login=(2, 2), failed_logins_per_device=(2, 2))
def test_of_a_shared_devices_tokens_only_the_accounts_own_counts_and_only_once(app):
    app.account()
    app.account(username="lee", email="lee@example.com", phone=None)
    lees, kims = (app.log_in(login=login)["device_token"] for login in ("lee", EMAIL))
    for _ in range(2):
        app.log_in("a stranger's guess")

    assert app.log_in(device_tokens=[lees, "made.up"]).status == 429
    assert app.log_in(device_tokens=[lees, "made.up", kims]).status == 200
    guesses = [app.log_in("a guess", device_tokens=[kims] * 20).status for _ in range(3)]
    assert guesses == [401, 401, 429]
    assert app.log_in(device_tokens=[kims] * 21).outcome == "INVALID_REQUEST"
