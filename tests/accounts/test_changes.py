import pytest

from onetime.core.clock import DAY
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE, at_once, outcomes
from tests.support.calls import SAVE_LINK
from tests.support.faults import after, fault

NEW_EMAIL, NEW_PHONE = "new@example.com", "+821099998888"


@pytest.fixture
def session(app):
    app.account()
    return app.log_in()


def change_email(app, session, email=NEW_EMAIL, password=PASSWORD):
    return app.me(session, "/email", email=email, password=password)


class TestEmail:
    def test_the_old_address_stays_until_the_new_one_is_confirmed_and_is_then_told(
        self, app, session
    ):
        assert change_email(app, session).status == 202
        me = app.me(session)
        assert (me["status"], me["email"], me["pending_email"]) == ("ACTIVE", EMAIL, NEW_EMAIL)
        assert [app.log_in(login=login).status for login in (EMAIL, NEW_EMAIL)] == [200, 401]

        assert app.confirm(app.token(NEW_EMAIL)).status == 200

        assert [app.log_in(login=login).status for login in (EMAIL, NEW_EMAIL)] == [401, 200]
        assert len(app.events("account.email_changed")) == len(app.messages(EMAIL)) == 1

    def test_a_stolen_session_gets_five_guesses_at_the_password(self, app, session):
        replies = [change_email(app, session, password="a wrong guess") for _ in range(6)]

        assert outcomes(replies) == {"INVALID_CREDENTIALS": 5, "RATE_LIMITED": 1}
        assert app.me(session)["pending_email"] is None

    def test_another_accounts_address_gets_the_same_answer_and_no_link(self, app, session):
        app.account(username="lee", email="lee@example.com")

        taken, free = change_email(app, session, "lee@example.com"), change_email(app, session)
        change_email(app, session, "lee@example.com")
        app.drain()

        assert taken.everything == free.everything
        assert app.messages() == []

    @pytest.mark.race
    def test_of_two_accounts_racing_for_an_address_one_gets_it(self, app, session):
        app.account(username="lee", email="lee@example.com")
        sessions, tokens = [session, app.log_in(login="lee")], []
        for racer in sessions:
            change_email(app, racer)
            tokens.append(app.token(NEW_EMAIL))
            app.advance(60)

        replies = at_once(2, lambda which: app.confirm(tokens[which]))

        assert outcomes(replies) == {200: 1, "LINK_INVALID": 1}
        assert [app.me(racer)["email"] for racer in sessions].count(NEW_EMAIL) == 1

    @pytest.mark.parametrize("target", ["lee@example.com", "free@example.com"])
    def test_an_earlier_links_fate_does_not_show_whether_an_address_is_taken(
        self, app, session, target
    ):
        app.account(username="lee", email="lee@example.com")
        for email in (NEW_EMAIL, target, NEW_EMAIL):
            change_email(app, session, email)
            app.drain()

        assert app.confirm(app.token(NEW_EMAIL)).outcome == "LINK_INVALID"
        app.advance(60)
        assert app.confirm(app.token(NEW_EMAIL)).status == 200

    def test_a_stranger_who_asks_for_an_address_neither_delays_nor_fools_its_owner(
        self, app, session
    ):
        app.account(username="lee", email="lee@example.com")
        stranger = app.log_in(login="lee")
        for _ in range(5):
            app.advance(60)
            change_email(app, stranger)
        theirs = app.token(NEW_EMAIL)

        change_email(app, session)
        own = app.token(NEW_EMAIL)

        first, *_, last = app.messages(NEW_EMAIL)
        assert "The account is lee / lee@example.com." in first["text"]
        assert f"The account is kim / {EMAIL}." in last["html"]
        assert app.confirm(theirs, bearer=session["token"]).outcome == "LINK_INVALID"
        app.advance(3600)  # An app may well send a token that has expired.
        assert app.confirm(theirs, bearer=session["token"]).outcome == "LINK_INVALID"
        assert app.confirm(own, bearer=session["token"]).status == 200

    @pytest.mark.parametrize("call", [SAVE_LINK, "ses:"])
    def test_a_slow_worker_for_a_mistyped_address_does_not_end_the_right_link(
        self, app, session, call
    ):
        change_email(app, session, "mistyped@example.com")

        def correct_it():
            change_email(app, session)
            app.run_another_worker()

        with fault(app, call, after(correct_it), once=True):
            app.drain()

        assert app.confirm(app.token(NEW_EMAIL)).status == 200

    def test_asking_for_the_current_address_withdraws_the_change(self, app, session):
        change_email(app, session)
        token = app.token(NEW_EMAIL)

        change_email(app, session, EMAIL)

        assert app.confirm(token).outcome == "LINK_INVALID"

    def test_only_the_accounts_own_session_is_told_what_to_do_next(self, app, session):
        app.account(username="lee", email="lee@example.com")
        change_email(app, session)
        expired = app.token(NEW_EMAIL)
        app.advance(DAY)
        own, other = app.log_in(), app.log_in(login="lee")

        assert app.confirm(expired, bearer=own["token"])["status"] == "EXPIRED_REISSUE_AVAILABLE"
        change_email(app, own)
        used = app.token(NEW_EMAIL)
        app.confirm(used)
        assert app.confirm(used, bearer=own["token"])["status"] == "ALREADY_VERIFIED"
        for bearer in (other["token"], session["token"], None):
            assert app.confirm(used, bearer=bearer).outcome == "LINK_INVALID"


class TestPhone:
    def change(self, app, session, proof, password=PASSWORD):
        return app.me(session, "/phone", proof=proof, password=password)

    def test_a_proof_and_the_password_change_it_and_the_old_number_is_told(self, app, session):
        proof = app.proof(NEW_PHONE, purpose="change_phone")

        assert self.change(app, session, proof, "a wrong guess").outcome == "INVALID_CREDENTIALS"
        assert self.change(app, session, proof)["phone"] == NEW_PHONE
        assert self.change(app, session, proof).outcome == "PROOF_INVALID"

        app.drain()
        assert "removed from your account" in app.messages(PHONE)[0]["text"]
        assert len(app.messages(EMAIL)) == 1

    @pytest.mark.parametrize(
        ("to", "purpose"), [(NEW_PHONE, "verify"), (NEW_EMAIL, "change_phone")]
    )
    def test_any_other_proof_is_refused(self, app, session, to, purpose):
        assert self.change(app, session, app.proof(to, purpose=purpose)).outcome == "PROOF_INVALID"

    def test_a_notice_by_sms_whose_answer_is_lost_is_not_sent_again(self, app, session):
        self.change(app, session, app.proof(NEW_PHONE, purpose="change_phone"))
        app.faults["sms"] = "timeout"

        for _ in range(2):
            app.drain()
            app.advance(900)

        assert len(app.messages(PHONE)) == 1


class TestPassword:
    @pytest.mark.parametrize("current", [{}, {"current_password": "a wrong guess"}])
    def test_it_needs_the_current_one(self, app, session, current):
        refused = app.me(session, "/password", new_password=NEW_PASSWORD, **current)

        assert refused.outcome == "INVALID_CREDENTIALS"

    def test_a_change_ends_sessions_reset_links_and_pending_addresses(self, app, session):
        app.post("/v1/recovery/email", {"login": "kim"})
        change_email(app, session)
        links = [app.token(EMAIL), app.token(NEW_EMAIL)]

        new = app.me(session, "/password", current_password=PASSWORD, new_password=NEW_PASSWORD)

        assert app.me(session).status == 401
        refresh = {"refresh_token": session["refresh_token"]}
        assert app.post("/v1/sessions/refresh", refresh).status == 401
        assert outcomes(app.confirm(t, password=PASSWORD) for t in links) == {"LINK_INVALID": 2}
        assert app.me(new)["pending_email"] is None
        assert [app.log_in(password).status for password in (PASSWORD, NEW_PASSWORD)] == [401, 200]
        assert len(app.events("account.password_changed")) == 1
        assert app.messages(EMAIL)[-1]["subject"] == "Your Onetime password was changed"

    def test_a_thiefs_guesses_do_not_keep_the_owner_from_changing_it(self, app, session):
        for _ in range(5):
            change_email(app, session, password="a wrong guess")
        refreshed = app.post("/v1/sessions/refresh", {"refresh_token": session["refresh_token"]})
        assert change_email(app, refreshed).outcome == "RATE_LIMITED"

        owner = app.log_in(device_token=session["device_token"])
        change = {"current_password": PASSWORD, "new_password": NEW_PASSWORD, "locale": "ko"}

        assert app.me(owner, "/password", **change).status == 200
        app.drain()
        assert "비밀번호" in app.messages(EMAIL)[0]["subject"]

    def test_a_thief_who_changes_the_language_too_cannot_hide_the_notice(self, app, session):
        change = {"current_password": PASSWORD, "new_password": NEW_PASSWORD, "locale": "ko"}
        app.me(session, "/password", **change)
        app.drain()

        (mail,) = app.messages()
        assert mail["subject"].startswith("Your Onetime password was changed / ")
        assert "If it was not you" in mail["text"]

    def test_any_characters_will_do_and_are_compared_unmodified(self, app, session):
        password = " 열두 글자가 넘는 Ａ비밀번호 \x00"
        app.me(session, "/password", current_password=PASSWORD, new_password=password)

        assert [app.log_in(typed).status for typed in (password, password.strip())] == [200, 401]
