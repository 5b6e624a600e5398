"""An account's authenticator, and the ways in that all lead to it."""

from types import SimpleNamespace

import pytest

from tests.support.app import (
    CODE_LOGIN,
    EMAIL,
    NEW_PASSWORD,
    PASSWORD,
    PHONE,
    at_once,
    limits,
    outcomes,
    with_code_login,
)
from tests.support.calls import SAVE_ACCOUNT
from tests.support.faults import after, fault

pytestmark = with_code_login
WRONG = "12345"
WEEK = 7 * 86400
THIEFS_PHONE, THIEFS_EMAIL = "+821099990000", "thief@example.net"


@pytest.fixture
def owner(app):
    path, session = app.account(), app.log_in()
    enrolment, backups = app.add_authenticator(session)
    return SimpleNamespace(path=path, session=session, enrolment=enrolment, backups=backups)


def notices(app, to=EMAIL):
    app.drain()
    return [m["text"] for m in app.messages(to) if not (m["code"] or m["link"])]


def refresh(app, session):
    return app.post("/v1/sessions/refresh", {"refresh_token": session["refresh_token"]})


def by_password(app):
    return {"login": "kim", "password": PASSWORD}


def by_reset_link(app):
    app.post("/v1/recovery/email", {"login": "kim"})
    assert "token" not in app.confirm(app.token(), password=NEW_PASSWORD).json
    return {"login": "kim", "password": NEW_PASSWORD}


def by_temporary_password(app):
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    app.drain()
    return {"login": "kim", "password": app.code(PHONE)}


def by_temporary_password_at_the_limit(app):
    for _ in range(5):
        app.log_in("a wrong guess", "kim")
    return by_temporary_password(app)


def by_proof(app):
    return {"proof": app.fresh_proof()}


EVERY_WAY_IN = pytest.mark.parametrize(
    "way",
    [
        by_password,
        by_reset_link,
        by_temporary_password,
        by_temporary_password_at_the_limit,
        by_proof,
    ],
)


@EVERY_WAY_IN
def test_every_way_in_leads_to_the_second_factor_which_neither_spends_nor_fails_it(app, owner, way):
    first = way(app)

    asked = [app.post("/v1/sessions", first | code) for code in ({}, {"code": ""}) * 3]
    missed = [app.post("/v1/sessions", first | {"code": WRONG}) for _ in range(6)]

    assert {(reply.status, reply.outcome) for reply in asked} == {(401, "CODE_REQUIRED")}
    assert outcomes(missed) == {"WRONG_CODE": 5, "RATE_LIMITED": 1}
    assert app.post("/v1/sessions", first | {"code": app.totp(owner.enrolment)}).status == 429
    assert app.post("/v1/sessions", first | {"code": owner.backups[0]}).status == 200
    assert "several wrong codes" in notices(app)[-1]
    assert len(app.events("authenticator.guessed")) == 1


@EVERY_WAY_IN
def test_a_retry_of_a_login_needs_no_second_code(app, owner, way):
    body = way(app) | {"code": app.totp(owner.enrolment)}

    assert [app.post("/v1/sessions", body, key="k").status for _ in range(2)] == [200, 200]
    assert app.post("/v1/sessions", body, key="other").status in (400, 401, 409, 429)
    assert app.log_in_by_code(code=body["code"]).outcome == "ALREADY_USED"


@pytest.mark.stack(CODE_LOGIN + '[recovery]\nrevoke_password = "on_use"')
def test_a_temporary_password_without_the_code_does_not_end_the_old_password(app, owner):
    app.post("/v1/sessions", by_temporary_password(app))

    assert app.log_in(code=owner.backups[0]).status == 200


def test_without_the_first_factor_nobody_spends_its_guesses_or_learns_of_it(app, owner):
    app.account(username="lee", email=None, phone=None)
    spent = app.fresh_proof()
    app.post("/v1/sessions", {"proof": spent, "code": owner.backups[0]})

    with_one = app.log_in("a guess", "kim", code=WRONG, ip="192.0.2.1")
    without = app.log_in("a guess", "lee", code=WRONG, ip="192.0.2.2")
    again = [app.post("/v1/sessions", {"proof": spent, "code": WRONG}) for _ in range(6)]

    assert with_one.everything == without.everything
    assert outcomes(again) == {"PROOF_INVALID": 6}
    assert app.admin("POST", "/lookup", {"login": "kim"})["account"]["authenticator"]["misses"] == 0


@pytest.mark.race
@limits(failed_logins_per_login_and_source=(50, 50), failed_logins_per_login=(50, 50))
@pytest.mark.parametrize("kind", ["app", "backup", "wrong"])
def test_fifty_simultaneous_logins_with_one_code(app, monkeypatch, kind):
    app.account()
    enrolment, backups = app.add_authenticator(app.log_in())
    code = {"app": app.totp(enrolment), "backup": backups[0], "wrong": WRONG}[kind]

    replies = at_once(50, lambda _: app.log_in(code=code))

    once, five_times = {200: 1, "ALREADY_USED": 49}, {"WRONG_CODE": 5, "RATE_LIMITED": 45}
    assert outcomes(replies) == (five_times if kind == "wrong" else once)


def test_a_login_that_a_password_change_overtakes_spends_no_code(app, owner):
    change = {"current_password": PASSWORD, "new_password": NEW_PASSWORD}

    with fault(
        app, SAVE_ACCOUNT, after(lambda: app.me(owner.session, "/password", **change)), once=True
    ):
        assert app.log_in(code=owner.backups[0]).outcome == "INVALID_CREDENTIALS"

    assert app.log_in(NEW_PASSWORD, code=owner.backups[0]).status == 200


def test_it_counts_from_its_confirmation_which_ends_only_the_other_sessions(app):
    app.account()
    own, other = app.log_in(), app.log_in()
    enrolment = app.offer_authenticator(own)
    code = app.totp(enrolment)
    assert (app.log_in().status, app.me(own)["has_authenticator"]) == (200, False)
    assert app.me(other, "/authenticator/confirm", code=code).outcome == "NOT_FOUND"
    assert app.me(own, "/authenticator/confirm", code=WRONG).outcome == "WRONG_CODE"

    def confirm():
        return app.post(
            "/v1/me/authenticator/confirm", {"code": code}, bearer=own["token"], key="k"
        )

    assert len(confirm()["backup_codes"]) == 10
    assert len(confirm()["backup_codes"]) == 10

    assert [app.me(other).status, refresh(app, other).status] == [401, 401]
    assert app.me(own)["has_authenticator"] is True
    later = refresh(app, refresh(app, own))
    assert app.me(later).status == 200
    assert app.log_in(code=code).outcome == "ALREADY_USED"
    assert ["takes a code from that app" in text for text in notices(app)] == [True]
    app.post("/v1/sessions", by_reset_link(app))
    assert [app.me(own).status, refresh(app, later).status] == [401, 401]


def test_adding_one_ends_what_a_temporary_password_had_opened(app):
    app.account()
    opened = app.post("/v1/sessions", by_temporary_password(app))

    app.add_authenticator(app.log_in())

    assert app.me(opened, "/password", new_password=NEW_PASSWORD).status == 401


class TestWithOnlyThePassword:
    @pytest.fixture
    def thief(self, app):
        app.account()
        return app.log_in()

    def takes_the_phone(self, app, session):
        proof = app.fresh_proof(THIEFS_PHONE, "change_phone")
        assert app.me(session, "/phone", proof=proof, password=PASSWORD).status == 200

    def takes_the_email(self, app, session):
        app.me(session, "/email", email=THIEFS_EMAIL, password=PASSWORD)
        assert app.confirm(app.token(THIEFS_EMAIL)).status == 200

    def test_a_proof_is_needed_and_has_to_be_fresh_and_of_an_address_on_file(self, app, thief):
        spent = app.fresh_proof(purpose="add_authenticator")
        assert app.me(thief, "/authenticator", password=PASSWORD, proof=spent).status == 201
        proofs = [
            None,
            spent,
            app.fresh_proof(),
            app.fresh_proof(THIEFS_EMAIL, "add_authenticator"),
        ]

        replies = [app.me(thief, "/authenticator", password=PASSWORD, proof=p) for p in proofs]

        assert [reply.outcome for reply in replies] == ["INVALID_REQUEST", *["PROOF_INVALID"] * 3]
        assert app.offer_authenticator(thief, password="a guess").outcome == "INVALID_CREDENTIALS"

    @pytest.mark.parametrize(
        ("step", "thiefs", "owners"),
        [(takes_the_phone, THIEFS_PHONE, EMAIL), (takes_the_email, THIEFS_EMAIL, PHONE)],
    )
    def test_its_own_address_does_not_count_while_it_is_provisional(
        self, app, thief, step, thiefs, owners
    ):
        step(self, app, thief)
        app.advance(WEEK - 60)
        session = app.log_in(login="kim")

        assert "for longer" in app.offer_authenticator(session, thiefs)["detail"]
        assert app.offer_authenticator(session, owners).status == 201

    def test_with_every_address_replaced_it_takes_a_week(self, app, thief):
        self.takes_the_email(app, thief)
        self.takes_the_phone(app, thief)

        app.advance(WEEK - 11)
        session = app.log_in(login="kim")
        assert "in 1 day" in app.offer_authenticator(session, THIEFS_EMAIL)["detail"]
        assert app.offer_authenticator(session, THIEFS_EMAIL).status == 201


def test_the_backends_word_settles_an_address_at_once(app):
    path = app.account(email=None, phone=None)
    session = app.log_in(login="kim")
    app.me(session, "/phone", proof=app.fresh_proof(PHONE, "change_phone"), password=PASSWORD)

    assert app.offer_authenticator(session, PHONE)["reason"] == "address_too_new"
    app.admin("PATCH", path, {"phone": PHONE})
    assert app.offer_authenticator(session, PHONE).status == 201


def test_a_guesser_who_keeps_below_the_limits_is_reported_too(app, owner):
    for _ in range(10):
        assert app.events("authenticator.guessed") == []
        app.advance(3 * 3600)
        assert app.log_in(code=WRONG)["attempts_left"] > 0

    assert [event["wait"] for event in app.events("authenticator.guessed")] == [0]


def test_mistyping_for_a_new_app_does_not_hold_up_the_one_that_counts(app, owner):
    app.offer_authenticator(owner.session, code=owner.backups[0])

    replies = [app.me(owner.session, "/authenticator/confirm", code=WRONG) for _ in range(6)]

    assert outcomes(replies) == {"WRONG_CODE": 5, "RATE_LIMITED": 1}
    assert app.log_in(code=app.totp(owner.enrolment)).status == 200
    assert app.events("authenticator.guessed") == []


def test_the_confirming_device_keeps_a_counter_of_its_own(app):
    app.account()
    earlier, own = app.log_in()["device_token"], app.log_in()
    confirmed = app.me(own, "/authenticator/confirm", code=app.totp(app.offer_authenticator(own)))
    for _ in range(10):
        app.log_in("a guess", device_token=earlier)

    code, token = confirmed["backup_codes"][0], confirmed["device_token"]

    assert [app.log_in(code=code, device_token=t).status for t in (earlier, token)] == [429, 200]


def test_a_retry_of_a_removal_is_a_success(app, owner):
    def remove(key):
        body, token = {"code": owner.backups[0]}, owner.session["token"]
        return app.post("/v1/me/authenticator/remove", body, bearer=token, key=key).status

    assert [remove(key) for key in ("k", "k", "other")] == [204, 204, 404]


def test_replacing_it_takes_the_old_ones_code(app, owner):
    assert app.offer_authenticator(owner.session).outcome == "CODE_REQUIRED"

    new, _ = app.add_authenticator(owner.session, code=owner.backups[0])

    codes = app.totp(owner.enrolment), owner.backups[1], app.totp(new)
    assert [app.log_in(code=code).status for code in codes] == [400, 400, 200]
    assert refresh(app, owner.session).status == 200


def test_the_code_of_a_login_cannot_be_retried_as_a_removal(app, owner):
    body = {"code": app.totp(owner.enrolment)}
    token = app.log_in(key="k", **body)["token"]

    removal = app.post("/v1/me/authenticator/remove", body, bearer=token, key="k")

    assert removal.outcome == "ALREADY_USED"


def test_an_app_that_is_only_offered_opens_no_login(app, owner):
    offered = app.offer_authenticator(owner.session, code=owner.backups[0])

    assert app.log_in(code=app.totp(offered)).outcome == "WRONG_CODE"


@pytest.mark.parametrize("by_the_backend", [False, True])
def test_the_owner_is_told_when_it_is_removed(app, owner, by_the_backend):
    account_id = owner.path.rpartition("/")[2]
    refused = [app.me(owner.session, "/authenticator/remove", code=code) for code in (WRONG, " ")]
    assert [reply.status < 400 for reply in refused] == [False, False]

    if by_the_backend:
        removed = app.admin("POST", "/authenticators/remove", {"account_id": account_id})
    else:
        removed = app.me(owner.session, "/authenticator/remove", code=app.totp(owner.enrolment))

    assert (removed.status, app.log_in().status) == (204, 200)
    assert "no longer takes a code" in notices(app)[-1]
    assert [(e["account_id"], e["change"]) for e in app.events("authenticator.changed")] == [
        (account_id, "added"),
        (account_id, "removed"),
    ]


def test_an_account_with_only_a_phone_adds_one_with_one_proof_and_is_told_by_sms(app):
    session = app.log_in_by_code(PHONE)

    enrolment = app.me(session, "/authenticator", login_proof=app.fresh_proof(PHONE))
    app.me(session, "/authenticator/confirm", code=app.totp(enrolment))

    assert app.log_in_by_code(PHONE).outcome == "CODE_REQUIRED"
    assert notices(app, PHONE) == ["Onetime: an authenticator app was added. Not you? Contact us."]


@pytest.mark.parametrize(
    ("since", "outcome"),
    [
        ("nothing", 200),
        ("an hour", "NOT_FOUND"),
        ("a backup code", "NOT_FOUND"),
        ("a login", "NOT_FOUND"),
    ],
)
def test_only_the_confirming_session_is_shown_the_backup_codes_again_and_not_for_long(
    app, since, outcome
):
    app.account()
    session = app.log_in()
    enrolment, backup_codes = app.add_authenticator(session)
    if since == "an hour":
        app.advance(3540)
        session = app.refresh(session)
    elif since == "a backup code":
        app.log_in(code=backup_codes[0])
    elif since == "a login":
        session = app.log_in(code=app.totp(enrolment))
        app.request("DELETE", "/v1/me/sessions", bearer=session["token"])
    assert app.me(session, "/authenticator/confirm", code=backup_codes[1]).outcome == "NOT_FOUND"

    wrong = app.me(session, "/authenticator/confirm", code="00000")
    again = app.me(session, "/authenticator/confirm", code=app.totp(enrolment, steps=1))

    assert (wrong.outcome, again.outcome) == ("WRONG_CODE" if outcome == 200 else outcome, outcome)
    assert again.json.get("backup_codes") == (backup_codes if outcome == 200 else None)
