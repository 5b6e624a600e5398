"""Someone else has had the password, and the owner or the backend puts them out."""

import pytest

from onetime.core.clock import DAY, HOUR
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE, with_code_login

THIEFS_EMAIL, THIEFS_PHONE = "thief@example.net", "+821099990000"
THIEFS_PASSWORD = "seven quiet lanterns drift"
WEEK = 7 * DAY


def change_phone(app, number=THIEFS_PHONE, **more):
    session, proof = app.log_in(login="kim"), app.fresh_proof(number, "change_phone")
    return app.me(session, "/phone", proof=proof, password=PASSWORD, **more)


def change_email(app, email=THIEFS_EMAIL, **more):
    app.me(app.log_in(login="kim"), "/email", email=email, password=PASSWORD, **more)
    assert app.confirm(app.token(email)).status == 200


def change_password(app, old=PASSWORD, new=THIEFS_PASSWORD):
    changed = app.me(app.log_in(old, "kim"), "/password", current_password=old, new_password=new)
    assert changed.status == 200


def newest(app, to, secret):
    app.drain()
    return next((m[secret] for m in reversed(app.messages(to)) if m[secret]), "")


def link_to(app, email=EMAIL):
    return newest(app, email, "link").partition("#token=")[2]


def ask_for_a_reset(app, login="kim", to=EMAIL, **more):
    app.advance(61)
    app.post("/v1/recovery/email", {"login": login}, **more)
    return link_to(app, to)


def reset(app, login="kim", to=EMAIL):
    return app.confirm(ask_for_a_reset(app, login, to), password=NEW_PASSWORD).status


def temporary_password(app, number, login="kim"):
    """None if no SMS has come."""
    app.drain()
    app.advance(61)
    before = len(app.messages(number))
    app.post("/v1/recovery/sms", {"login": login, "phone": number})
    app.drain()
    return next((m["code"] for m in app.messages(number)[before:] if m["code"]), None)


def recover_by_sms(app, number, login="kim"):
    opened = app.log_in(temporary_password(app, number, login), login)
    return app.me(opened, "/password", new_password=NEW_PASSWORD).status


def addresses(app, path):
    account = app.admin("GET", path)
    return account["email"], account["phone"]


def subjects(app, to=EMAIL):
    app.drain()
    return " ".join(message["subject"] for message in app.messages(to))


class TestRecoveryThroughASettledAddress:
    @pytest.mark.parametrize("owners", [PHONE, None])
    def test_it_drops_the_thiefs_phone_and_says_so(self, app, owners):
        path = app.account(phone=owners)
        change_phone(app)
        texted_before = temporary_password(app, THIEFS_PHONE)

        assert reset(app) == 200

        assert addresses(app, path) == (EMAIL, owners)
        assert app.log_in(texted_before).status == 401
        assert temporary_password(app, THIEFS_PHONE) is None
        assert "A new phone number was removed" in subjects(app)
        assert [e["actor"] for e in app.events("account.phone_changed")] == ["owner", "recovery"]

    def test_the_notices_link_outlasts_all_that_the_thief_does_for_six_days(self, app):
        path = app.account()
        change_email(app)
        link = link_to(app)
        change_phone(app)
        change_email(app, "second@example.net")
        for _ in range(6):
            app.advance(DAY)
            change_password(app, new=PASSWORD)

        assert app.confirm(link).outcome == "PASSWORD_REQUIRED"
        assert app.confirm(link, password=NEW_PASSWORD).status == 200
        assert addresses(app, path) == (EMAIL, PHONE)
        assert [app.log_in(typed).status for typed in (PASSWORD, NEW_PASSWORD)] == [401, 200]

    @pytest.mark.parametrize("login", ["kim", EMAIL])
    @pytest.mark.parametrize("by", ["mail", "sms"])
    def test_a_replaced_inbox_or_number_can_still_ask(self, app, login, by):
        path = app.account()
        change_email(app), change_phone(app)
        app.advance(WEEK - HOUR)

        if by == "mail":
            assert reset(app, login) == 200
        else:
            assert recover_by_sms(app, PHONE, login) == 200

        assert addresses(app, path) == (EMAIL, PHONE)

    def test_support_finds_the_account_by_the_replaced_login_but_no_password_opens_that(self, app):
        app.account()
        change_email(app)

        assert THIEFS_EMAIL in app.admin("POST", "/lookup", {"login": EMAIL}).text
        assert app.log_in(login=EMAIL).status == 401

    def test_nobody_can_take_the_replaced_address_in_its_week(self, app):
        path = app.account(username=None, phone=None)
        app.me(app.log_in(), "/email", email=THIEFS_EMAIL, password=PASSWORD)
        app.confirm(app.token(THIEFS_EMAIL))
        app.drain()

        taken = app.admin("POST", "/accounts", {"email": EMAIL, "email_verified": True})
        app.post("/v1/accounts", {"email": EMAIL})

        assert taken.outcome == "LOGIN_TAKEN"
        assert app.confirm(link_to(app), password=NEW_PASSWORD)["account_id"] in path
        assert addresses(app, path) == (EMAIL, None)

    def test_it_does_not_go_round_an_authenticator(self, app):
        app.account()
        enrolment, _ = app.add_authenticator(app.log_in())

        reset(app)

        assert app.log_in(NEW_PASSWORD).outcome == "CODE_REQUIRED"
        assert app.log_in(NEW_PASSWORD, code=app.totp(enrolment)).status == 200


class TestAnOwnerWhoHasMoved:
    def test_recovery_through_the_new_address_undoes_nothing(self, app):
        path = app.account()
        change_email(app), change_phone(app)

        assert [reset(app, to=THIEFS_EMAIL), recover_by_sms(app, THIEFS_PHONE)] == [200, 200]
        assert addresses(app, path) == (THIEFS_EMAIL, THIEFS_PHONE)

    def test_after_a_week_the_earlier_addresses_are_no_way_in(self, app):
        path = app.account()
        change_email(app), change_phone(app)
        link = link_to(app)
        assert app.admin("GET", path).json.keys() >= {"email_settles_at", "phone_settles_at"}

        app.advance(WEEK)

        assert app.confirm(link, password=NEW_PASSWORD).outcome == "LINK_INVALID"
        assert (ask_for_a_reset(app, EMAIL), temporary_password(app, PHONE)) == (link, None)
        app.account(username="lee", phone=None)
        assert recover_by_sms(app, THIEFS_PHONE) == 200
        assert addresses(app, path) == (THIEFS_EMAIL, THIEFS_PHONE)
        assert app.me(app.log_in())["username"] == "lee"

    def test_they_can_move_back_within_the_week(self, app):
        path = app.account()
        change_email(app)
        app.drain()

        change_email(app, EMAIL)

        assert app.admin("GET", path).json.get("email_settles_at", EMAIL) == EMAIL
        app.account(username="lee", email=THIEFS_EMAIL)

    @pytest.mark.parametrize("change", [change_email, change_phone])
    def test_a_proof_of_a_settled_address_settles_the_change_at_once(self, app, change):
        path = app.account()

        change(app, owner_proof=app.fresh_proof(EMAIL, "owner"))

        assert not {"email_settles_at", "phone_settles_at"} & app.admin("GET", path).json.keys()
        assert (addresses(app, path) != (EMAIL, PHONE), link_to(app)) == (True, "")

    def test_so_does_the_authenticator(self, app):
        app.account()
        session = app.log_in()
        enrolment, _ = app.add_authenticator(session)
        proof = app.fresh_proof(THIEFS_PHONE, "change_phone")

        moved = app.me(session, "/phone", proof=proof, password=PASSWORD, code=app.totp(enrolment))

        assert (moved["phone"], "phone_settles_at" in moved.json) == (THIEFS_PHONE, False)

    def test_a_provisional_address_settles_nothing(self, app):
        app.account()
        change_email(app)

        refused = change_phone(app, owner_proof=app.fresh_proof(THIEFS_EMAIL, "owner"))

        assert (refused.outcome, refused["reason"]) == ("PROOF_INVALID", "other_address")


@pytest.mark.parametrize("by", ["mail", "sms"])
def test_a_change_of_password_ends_the_owners_recovery_only_once_a_day(app, by):
    app.account()

    def survives_a_change():
        secret = ask_for_a_reset(app) if by == "mail" else temporary_password(app, PHONE)
        change_password(app, new=PASSWORD)
        used = app.confirm(secret) if by == "mail" else app.log_in(secret)
        return used.outcome in ("PASSWORD_REQUIRED", 200)

    assert [survives_a_change(), survives_a_change()] == [False, True]
    app.advance(DAY)
    assert not survives_a_change()


class TestTheBackend:
    def test_securing_leaves_only_recovery_through_a_settled_address(self, app):
        path = app.account()
        change_email(app), change_phone(app)
        session, links = app.log_in(login="kim"), [link_to(app)]
        links.append(ask_for_a_reset(app, to=THIEFS_EMAIL))

        secured = app.admin("POST", f"{path}/secure")

        assert (secured["email"], secured["phone"]) == (EMAIL, PHONE)
        assert (app.me(session).status, app.log_in().status) == (401, 401)
        assert [app.confirm(link, password=PASSWORD).status for link in links] == [400, 400]
        assert [event["actor"] for event in app.events("account.secured")] == ["admin"]
        assert "was secured" in subjects(app)
        assert (reset(app), app.log_in(NEW_PASSWORD).status) == (200, 200)

    @pytest.mark.parametrize("remove", [False, True])
    def test_securing_removes_the_authenticator_only_if_asked(self, app, remove):
        path = app.account()
        app.add_authenticator(app.log_in())

        secured = app.admin("POST", f"{path}/secure", {"remove_authenticator": remove})

        assert secured["has_authenticator"] is not remove

    @pytest.mark.parametrize(
        ("change", "status"),
        [
            ({"phone": THIEFS_PHONE}, 401),
            ({"phone": None}, 401),
            ({"email": "new@example.com"}, 401),
            ({"email": EMAIL, "phone": PHONE}, 200),
        ],
    )
    def test_replacing_or_removing_an_address_ends_sessions(self, app, change, status):
        path, session = app.account(), app.log_in()

        app.admin("PATCH", path, change)

        assert app.me(session).status == status

    @pytest.mark.parametrize("days", [0, 30])
    def test_putting_a_replaced_address_back_ends_the_stolen_password(self, app, days):
        path = app.account()
        change_email(app), change_phone(app)
        app.admin("PATCH", path, {"status": "SUSPENDED"})
        app.advance(days * DAY)

        for change in ({"email": EMAIL}, {"status": "ACTIVE"}):
            app.admin("PATCH", path, change)

        assert (app.log_in().status, addresses(app, path)) == (401, (EMAIL, PHONE))
        assert (len(app.events("account.secured")), reset(app)) == (1, 200)

    def test_a_suspension_leaves_the_owner_the_rest_of_the_week(self, app):
        path = app.account()
        change_email(app)
        app.admin("PATCH", path, {"status": "SUSPENDED"})
        app.drain()
        app.advance(30 * DAY)
        app.admin("PATCH", path, {"status": "ACTIVE"})

        app.advance(WEEK - HOUR)

        assert (reset(app, EMAIL), addresses(app, path)) == (200, (EMAIL, PHONE))

    def test_removing_an_authenticator_ends_sessions(self, app):
        path, session = app.account(), app.log_in()
        app.add_authenticator(session)

        app.admin("POST", "/authenticators/remove", {"account_id": path.rpartition("/")[2]})

        assert app.me(session).status == 401

    def test_suspending_reinstating_and_deleting_each_have_an_event(self, app):
        path = app.account()
        for status in ("SUSPENDED", "SUSPENDED", "ACTIVE"):
            app.admin("PATCH", path, {"status": status})
        app.admin("DELETE", path)

        for change in ("suspended", "reinstated", "deleted"):
            assert [event["actor"] for event in app.events(f"account.{change}")] == ["admin"]


def suspend_and_reinstate(app, path):
    for status in ("SUSPENDED", "ACTIVE"):
        app.admin("PATCH", path, {"status": status})


def delete_and_erase(app, path):
    app.admin("DELETE", path)
    assert app.admin("POST", "/erasures", {"to": EMAIL}).status == 200


@with_code_login
@pytest.mark.parametrize(
    "end",
    [
        lambda app, path: reset(app),
        lambda app, path: app.admin("POST", f"{path}/secure"),
        suspend_and_reinstate,
        delete_and_erase,
    ],
    ids=["reset", "secure", "suspend", "delete"],
)
def test_what_ends_sessions_ends_earlier_login_codes_and_their_proofs(app, end):
    path, proof = app.account(), app.fresh_proof()
    app.advance(5)
    sent, code = app.send(EMAIL, purpose="log_in"), app.code(EMAIL)

    end(app, path)

    for earlier in (proof, app.check(sent, code).json.get("proof", proof)):
        assert app.post("/v1/sessions", {"proof": earlier}).outcome == "PROOF_INVALID"
    assert app.log_in_by_code().status == 200


@with_code_login
def test_an_earlier_login_proof_sets_no_new_password(app):
    app.account()
    proof = app.fresh_proof()
    reset(app)

    changed = app.me(
        app.log_in(NEW_PASSWORD), "/password", login_proof=proof, new_password=PASSWORD
    )

    assert changed.outcome == "PROOF_INVALID"


@with_code_login
def test_a_code_login_with_a_replaced_address_makes_no_account_in_its_way(app):
    path = app.account()
    change_email(app)

    assert app.log_in_by_code()["reason"] == "login_replaced"
    assert (reset(app, EMAIL), addresses(app, path)) == (200, (EMAIL, PHONE))


@pytest.mark.parametrize(
    ("path", "body"), [("/v1/accounts", {"email": EMAIL}), ("/v1/recovery/email", {"login": EMAIL})]
)
def test_a_phone_that_was_planted_without_a_password_does_not_survive(app, path, body):
    app.account(email_verified=False, password=None, phone=THIEFS_PHONE)
    app.drain()
    app.advance(61)
    app.post(path, body)

    assert app.confirm(app.token(), password=PASSWORD).status == 200
    assert temporary_password(app, THIEFS_PHONE) is None


@pytest.mark.parametrize("owners", [None, PHONE])
def test_nor_does_one_on_a_pending_account_that_the_backend_has_secured(app, owners):
    path = app.account(email_verified=False, phone=THIEFS_PHONE)
    app.drain()
    app.advance(61)
    app.admin("POST", f"{path}/secure")
    app.admin("PATCH", path, {"phone": owners} if owners else {})

    assert app.confirm(app.token(), password=NEW_PASSWORD).status == 200
    assert addresses(app, path) == (EMAIL, owners)


@pytest.mark.parametrize(
    "has_sms_recovery", [True, pytest.param(False, marks=pytest.mark.stack("recovery.sms = false"))]
)
def test_a_replaced_number_is_told_to_recover_only_where_it_can(app, has_sms_recovery):
    app.account()

    change_phone(app)

    assert ("Reset your password" in newest(app, PHONE, "text")) is has_sms_recovery


def test_an_invited_person_keeps_the_phone_that_the_backend_gave(app):
    path = app.account(email_verified=False, password=None)

    app.confirm(app.token(), password=PASSWORD)

    assert addresses(app, path) == (EMAIL, PHONE)


class TestTheNewPasswordWorksAtOnce:
    @pytest.mark.parametrize("where", [{"ip": "192.0.2.1"}, {"bearer": ADMIN_KEY}])
    def test_where_the_reset_was_asked_for_and_where_it_was_opened(self, app, where):
        app.account()
        while app.log_in("a guess", **where).status == 401:
            pass
        link = ask_for_a_reset(app, **where)

        app.confirm(link, password=NEW_PASSWORD, ip="192.0.2.2")

        assert app.log_in(NEW_PASSWORD, **where).status == 200
        assert app.log_in(NEW_PASSWORD, ip="192.0.2.2").status == 200

    def test_where_a_sign_up_was_asked_for(self, app):
        while app.log_in("a guess", ip="192.0.2.1").status == 401:
            pass
        app.post("/v1/accounts", {"email": EMAIL}, ip="192.0.2.1")

        app.confirm(app.token(), password=NEW_PASSWORD, ip="192.0.2.2")

        assert app.log_in(NEW_PASSWORD, ip="192.0.2.1").status == 200

    def test_a_stranger_elsewhere_sees_no_change(self, app):
        app.account()
        while app.log_in("a guess", ip="192.0.2.66").status == 401:
            pass

        reset(app)

        assert app.log_in("a guess", ip="192.0.2.66").status == 429


def test_a_change_that_has_expired_lends_its_proof_to_no_later_one(app):
    account, new = app.account(), {"email": "new@example.com", "password": PASSWORD}
    app.me(app.log_in(), "/email", **new, owner_proof=app.fresh_proof(EMAIL, "owner"))
    app.drain()
    app.advance(DAY)

    app.me(app.log_in(), "/email", **new)
    app.confirm(app.token(new["email"]))

    assert app.admin("GET", account)["earlier_email"] == EMAIL
