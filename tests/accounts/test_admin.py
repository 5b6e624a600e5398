import json

import pytest

from tests.accounts.hashes import BARE_DIGESTS, HASHES
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE, at_once, outcomes
from tests.support.calls import SAVE_ACCOUNT
from tests.support.faults import after, fault, lost_answer

PENDING = "PENDING_EMAIL_VERIFICATION"


def create(app, **fields):
    return app.admin("POST", "/accounts", fields)


def test_an_account_is_created_in_normal_form(app):
    created = create(app, username=" Kim ", phone="010-2345-6789", password=PASSWORD)

    assert (created.status, created["status"]) == (201, "ACTIVE")
    assert (created["username"], created["email"], created["phone"]) == ("kim", None, PHONE)
    assert app.admin("GET", f"/accounts/{created['account_id']}").json == created.json
    assert app.me(app.log_in(login="ＫＩＭ")).json == created.json
    assert (app.event_types(), app.messages()) == ({"account.created"}, [])


def test_a_username_may_be_in_any_script(app):
    assert outcomes(create(app, username=name) for name in ("김민수", "किरण", "zoë.o-k")) == {
        201: 3
    }


def test_an_unverified_address_is_pending_until_its_link_is_confirmed(app):
    assert create(app, email=EMAIL, password=PASSWORD)["status"] == PENDING
    assert app.log_in().outcome == "INVALID_CREDENTIALS"

    assert app.confirm(app.token()).status == 200

    assert app.log_in().status == 200


def test_an_invitation_asks_for_a_password(app):
    create(app, email=EMAIL, locale="ko")
    token = app.token()

    assert app.messages()[0]["subject"] == "Onetime에 초대되었습니다"
    assert app.confirm(token).outcome == "PASSWORD_REQUIRED"
    assert app.confirm(token, password=PASSWORD).status == 200
    assert app.log_in().status == 200


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"phone": PHONE}, "INVALID_REQUEST"),
        ({"username": "kim@example.com"}, "INVALID_REQUEST"),
        ({"username": "lee", "password": "short"}, "WEAK_PASSWORD"),
        ({"username": "lee", "phone": "02-312-3456"}, "INVALID_RECIPIENT"),
        ({"username": "KIM"}, "LOGIN_TAKEN"),
        ({"username": "lee", "email": "Kim@example.com"}, "LOGIN_TAKEN"),
    ],
)
def test_a_refused_account_leaves_nothing_behind(app, fields, code):
    app.account()
    before = app.stack.items()

    assert create(app, **fields).outcome == code
    assert app.stack.items() == before


@pytest.mark.race
def test_of_twenty_simultaneous_accounts_one_gets_the_address(app):
    replies = at_once(20, lambda number: create(app, username=f"u{number}", email=EMAIL))

    assert outcomes(replies) == {201: 1, "LOGIN_TAKEN": 19}


def test_a_lost_answer_does_not_make_an_account_collide_with_itself(app):
    with fault(app, SAVE_ACCOUNT, lost_answer, once=True):
        assert create(app, username="kim").status == 201


def test_an_old_link_does_not_revive_a_suspended_account(app):
    path = app.account(email_verified=False)
    token = app.token()
    app.admin("PATCH", path, {"status": "SUSPENDED"})

    assert app.confirm(token).outcome == "LINK_INVALID"
    app.advance(60)
    for public in ("/v1/accounts", "/v1/links/resend"):
        app.post(public, {"email": EMAIL})
    app.drain()
    assert (app.admin("GET", path)["status"], len(app.messages())) == ("SUSPENDED", 1)


def test_a_pending_account_is_pending_again_after_a_suspension(app):
    path = app.account(email_verified=False)
    app.drain()
    app.advance(60)
    for _ in range(2):
        app.admin("PATCH", path, {"status": "SUSPENDED"})

    retried = [app.admin("PATCH", path, {"status": "ACTIVE"}, key="k") for _ in range(2)]

    assert [reply["status"] for reply in retried] == [PENDING] * 2
    assert (app.log_in().status, app.events("account.activated")) == (401, [])
    assert app.confirm(app.token()).status == app.log_in().status == 200
    assert len(app.events("account.activated")) == 1


def test_a_suspension_during_a_confirmation_wins(app):
    path = app.account(email_verified=False)
    token = app.token()
    suspend = after(lambda: app.admin("PATCH", path, {"status": "SUSPENDED"}))

    with fault(app, SAVE_ACCOUNT, suspend, once=True):
        assert app.confirm(token).outcome == "LINK_INVALID"


def test_what_a_suspension_ended_stays_ended_after_reinstating(app):
    path = app.account()
    session = app.log_in()
    app.post("/v1/recovery/email", {"login": "kim"})
    reset = app.token()

    app.admin("PATCH", path, {"status": "SUSPENDED"})
    assert app.log_in().outcome == "INVALID_CREDENTIALS"
    app.admin("PATCH", path, {"status": "ACTIVE"})

    assert app.me(session).outcome == "UNAUTHORIZED"
    assert app.confirm(reset, password=NEW_PASSWORD).outcome == "LINK_INVALID"
    assert app.log_in().status == 200


def test_a_new_address_frees_the_old_one_tells_it_and_ends_its_links(app):
    path = app.account()
    app.post("/v1/recovery/email", {"login": "kim"})
    reset = app.token()

    changed = app.admin("PATCH", path, {"email": "new@example.com", "phone": None})

    assert (changed["email"], changed["phone"]) == ("new@example.com", None)
    assert app.confirm(reset, password=NEW_PASSWORD).outcome == "LINK_INVALID"
    assert len(app.events("account.email_changed")) == 1
    assert "Your Onetime e-mail address was changed" in [m["subject"] for m in app.messages(EMAIL)]
    assert app.log_in(login="new@example.com").status == 200
    assert create(app, email=EMAIL).status == 201


def test_a_link_stays_ended_when_its_address_is_restored(app):
    path = app.account()
    app.post("/v1/recovery/email", {"login": "kim"})
    reset = app.token()

    for email in ("new@example.com", EMAIL):
        app.admin("PATCH", path, {"email": email})

    assert app.confirm(reset, password=NEW_PASSWORD).outcome == "LINK_INVALID"


def test_correcting_an_invitations_address_mails_the_new_one(app):
    path = app.account(email_verified=False)
    mistaken = app.token()

    assert app.admin("PATCH", path, {"email": "new@example.com"})["status"] == PENDING

    assert app.confirm(mistaken).outcome == "LINK_INVALID"
    assert app.confirm(app.token("new@example.com")).status == 200


@pytest.mark.parametrize(
    "change", [{"phone": "+821099998888"}, {"phone": None}, {"email": "new@example.com"}]
)
def test_only_a_first_number_can_be_set_without_telling_the_owner(app, change):
    assert app.admin("PATCH", app.account(), change | {"notify": False}).status == 422


def test_an_account_keeps_a_login(app):
    assert app.admin("PATCH", app.account(username=None), {"email": None}).status == 422


def test_deleting_removes_the_personal_data_and_frees_the_logins(app):
    app.post("/v1/accounts", {"email": EMAIL})
    app.confirm(app.token(), password=PASSWORD)
    session = app.log_in()
    app.me(session, "/phone", proof=app.proof(purpose="change_phone"), password=PASSWORD)
    app.me(session, "/email", email="new@example.com", password=PASSWORD)
    path = f"/accounts/{app.me(session)['account_id']}"
    app.drain()

    assert app.admin("DELETE", path).status == 204

    table = json.dumps(app.stack.items())
    assert not any(personal in table for personal in ("example.com", PHONE[3:], "argon2"))
    assert (app.me(session).status, app.admin("DELETE", path).status) == (401, 404)
    assert create(app, email=EMAIL).status == 201


def test_deleting_frees_a_login_that_was_changed_meanwhile(app):
    path = app.account()
    change = after(lambda: app.admin("PATCH", path, {"email": "new@example.com"}))

    with fault(app, SAVE_ACCOUNT, change, once=True):
        app.admin("DELETE", path)

    assert create(app, email="new@example.com").status == 201


def test_a_hash_is_never_taken_for_a_password(app):
    replies = [create(app, username="kim", password=hashed) for hashed in HASHES]

    assert outcomes(replies) == {"INVALID_REQUEST": len(HASHES)}
    assert all("hash" in reply["detail"] for reply in replies)
    assert create(app, username="kim").status == 201


@pytest.mark.parametrize(
    "password", [BARE_DIGESTS[0], "$2b$ is what bcrypt says", "$up3r$ecret$quirrel-Lamp-41"]
)
def test_a_password_that_only_resembles_a_hash_is_accepted(app, password):
    assert create(app, email=EMAIL, email_verified=True, password=password).status == 201
    assert app.log_in(password).status == 200


@pytest.mark.parametrize(("verified", "reinstated"), [(True, "ACTIVE"), (False, PENDING)])
def test_an_account_can_start_suspended(app, verified, reinstated):
    path = app.account(status="SUSPENDED", email_verified=verified)

    assert (app.admin("GET", path)["status"], app.log_in().status) == ("SUSPENDED", 401)
    assert (app.event_types(), app.messages()) == ({"account.created"}, [])
    assert app.admin("PATCH", path, {"status": "ACTIVE"})["status"] == reinstated


@pytest.mark.stack(PublicSignUp="true")
def test_an_account_that_is_said_to_be_pending_is_mailed_only_when_its_owner_asks(app):
    assert create(app, email=EMAIL, password=PASSWORD, status=PENDING)["status"] == PENDING
    assert (app.event_types(), app.messages()) == ({"account.created"}, [])

    app.post("/v1/links/resend", {"email": EMAIL})

    assert app.confirm(app.token()).status == app.log_in().status == 200


@pytest.mark.parametrize(
    "fields",
    [
        {"email": EMAIL, "status": "ACTIVE"},
        {"email": EMAIL, "email_verified": True, "status": PENDING},
        {"username": "kim", "status": PENDING},
    ],
)
def test_a_status_that_contradicts_the_address_is_refused(app, fields):
    assert create(app, **fields).outcome == "INVALID_REQUEST"
