"""What the backend can give an account that comes from another system."""

import hashlib
import json
import secrets
import warnings
from types import SimpleNamespace
from urllib.parse import quote

import pyotp
import pytest

from onetime.accounts import account
from tests.support.app import (
    EMAIL,
    NEW_PASSWORD,
    PASSWORD,
    PHONE,
    US_PHONE,
    at_once,
    with_code_login,
)

SECRET = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
with warnings.catch_warnings(action="ignore"):  # Many systems have secrets of only 80 bits.
    SHORT = pyotp.TOTP(SECRET[:16])


def create(app, key=None, **fields):
    person = {"email": EMAIL, "email_verified": True, "password": PASSWORD}
    return app.admin("POST", "/accounts", person | fields, key=key)


@pytest.mark.parametrize("email_verified", [False, True], ids=["invitation", "reset"])
def test_an_account_under_a_deleted_ones_id_gets_its_links(app, monkeypatch, email_verified):
    falling_epochs = iter([2000, 1000])
    monkeypatch.setattr(account, "secrets", SimpleNamespace(**vars(secrets)))
    account.secrets.randbits = lambda _: next(falling_epochs)
    for email in ("typo@example.com", EMAIL):
        app.admin("DELETE", "/accounts/7")
        create(app, account_id="7", email=email, email_verified=email_verified)
        if email_verified:
            app.post("/v1/recovery/email", {"login": email})
        app.drain()
        app.advance(600)

    assert app.confirm(app.token(), password=NEW_PASSWORD).status == 200


class TestAPendingAccountsAuthenticator:
    @pytest.mark.parametrize(("typed", "is_kept"), [(PASSWORD, True), (NEW_PASSWORD, False)])
    def test_a_recovery_keeps_it_for_whoever_knows_the_password(self, app, typed, is_kept):
        create(app, email_verified=False, totp_secret=SECRET, status="PENDING_EMAIL_VERIFICATION")
        app.post("/v1/recovery/email", {"login": EMAIL})

        app.confirm(app.token(), password=typed)

        assert app.log_in(typed).outcome == ("CODE_REQUIRED" if is_kept else 200)

    @with_code_login
    def test_a_login_by_code_asks_for_it_and_keeps_it(self, app):
        create(app, email_verified=False, totp_secret=SECRET)
        login = {"proof": app.fresh_proof()}
        assert app.post("/v1/sessions", login).outcome == "CODE_REQUIRED"

        code = pyotp.TOTP(SECRET).at(app.stack.clock.now())
        session = app.post("/v1/sessions", login | {"code": code})

        assert app.me(session)["has_authenticator"] is True


@pytest.mark.parametrize("chosen", ["auth0|64f1", "1", "a b#c?d%20e+f", "김" * 128])
def test_an_account_keeps_the_callers_id(app, chosen):
    path = f"/accounts/{quote(chosen, safe='')}"
    assert create(app, account_id=chosen, totp_secret=SECRET)["account_id"] == chosen

    assert app.admin("POST", "/authenticators/remove", {"account_id": chosen}).status == 204
    assert app.me(app.log_in())["account_id"] == chosen
    assert [each["account_id"] for each in app.listed("/accounts")] == [chosen]
    assert app.admin("GET", f"{path}x").status == 404
    assert app.admin("DELETE", path).status == 204


@pytest.mark.parametrize("chosen", ["", "x" * 129, "a/b", "..", " a", "a\nb", "a\u00a0b"])
def test_an_id_that_a_path_could_not_name_is_refused(app, chosen):
    assert "`account_id`" in create(app, account_id=chosen)["detail"]


@pytest.mark.race
def test_an_id_goes_to_one_account(app):
    replies = at_once(8, lambda n: create(app, account_id="7", email=f"u{n}@example.com"))

    assert sorted(reply.status for reply in replies) == [201] + [409] * 7
    assert {json.dumps(r["taken"]) for r in replies if r.status == 409} == {'{"account_id": "7"}'}


def test_a_retry_with_an_id_is_the_same_success_only_with_the_same_password(app):
    passwords = [PASSWORD, PASSWORD, NEW_PASSWORD]

    replies = [create(app, "k", account_id="7", password=password) for password in passwords]

    assert [reply.outcome for reply in replies] == [201, 201, "IDEMPOTENCY_CONFLICT"]


def test_nothing_of_a_deleted_account_opens_a_later_one_with_its_id(app):
    create(app, account_id="7", phone=PHONE)
    session = app.log_in()
    app.post("/v1/recovery/email", {"login": EMAIL})
    link = app.token()
    app.post("/v1/recovery/sms", {"login": EMAIL, "phone": PHONE})
    app.drain()
    to_change_the_password = app.log_in(app.code(PHONE))

    app.admin("DELETE", "/accounts/7")
    create(app, account_id="7", phone=PHONE)

    assert app.me(session).status == 401
    refresh = {"refresh_token": session["refresh_token"]}
    assert app.post("/v1/sessions/refresh", refresh).status == 401
    assert app.me(to_change_the_password, "/password", new_password=NEW_PASSWORD).status == 401
    assert app.confirm(link, password=NEW_PASSWORD).outcome == "LINK_INVALID"
    assert app.me(app.log_in()).status == 200


@pytest.mark.parametrize(
    ("given", "app_on_the_phone"),
    [
        (SECRET, pyotp.TOTP(SECRET)),
        ("jbsw y3dp ehpk 3pxp", SHORT),
        (f"{SECRET[:26]}======", pyotp.TOTP(SECRET[:26])),
        (f"otpauth://totp/Old:{EMAIL}?secret={SECRET}&issuer=Older", pyotp.TOTP(SECRET)),
        (
            f"otpauth://totp/-?secret={SECRET}&algorithm=SHA256&digits=8&period=60",
            pyotp.TOTP(SECRET, digits=8, digest=hashlib.sha256, interval=60),
        ),
    ],
    ids=["plain", "as shown", "padded", "link", "unusual"],
)
def test_an_imported_authenticator_guards_the_login_and_is_stored_encrypted(
    app, given, app_on_the_phone
):
    assert create(app, totp_secret=given)["has_authenticator"] is True
    code = app_on_the_phone.generate_otp(app.stack.clock.now() // app_on_the_phone.interval)

    outcomes = [app.log_in(code=typed).outcome for typed in (None, "12345", code, code)]

    assert outcomes == ["CODE_REQUIRED", "WRONG_CODE", 200, "ALREADY_USED"]
    assert SECRET[:16] not in json.dumps([app.stack.items(), app.logs]).upper()
    assert "backup code" not in app.admin("POST", "/lookup", {"to": EMAIL}).text.replace("no b", "")


@pytest.mark.parametrize(
    "given",
    [
        "",
        SECRET[:8],
        "0123456789abcdef0189",
        f"otpauth://hotp/-?secret={SECRET}&counter=1",
        f"otpauth://totp/-?secret={SECRET}&period=0",
        f"otpauth://totp/-?secret={SECRET}&encoder=steam",
        "otpauth://totp/-?digits=6",
    ],
)
def test_a_secret_that_no_app_could_use_is_refused_and_not_shown(app, given):
    refused = create(app, totp_secret=given)

    assert ("`totp_secret`" in refused["detail"], SECRET[:8] in refused.text) == (True, False)


@with_code_login
def test_a_phone_login_is_active_and_its_unverified_address_only_asked_for(app):
    made = create(app, email_verified=False, phone=PHONE, phone_login=True)

    assert (made["status"], made["email"], made["pending_email"]) == ("ACTIVE", None, EMAIL)
    assert app.me(app.log_in_by_code(PHONE))["account_id"] == made["account_id"]
    assert app.log_in().status == 401
    assert app.confirm(app.token()).status == 200
    assert app.log_in().status == 200


@with_code_login
def test_the_backend_turns_a_phone_login_on_and_off(app):
    path = app.account()

    assert app.admin("PATCH", path, {"phone_login": True})["phone_login"] is True
    session = app.log_in_by_code(PHONE)
    assert app.me(session)["email"] == EMAIL

    assert app.admin("PATCH", path, {"phone_login": False})["phone"] == PHONE
    assert (app.me(session).status, app.log_in(login=PHONE).status) == (401, 401)


def test_a_phone_login_needs_a_free_number_and_the_last_login_stays(app):
    only = app.account(username=None, email=None, phone_login=True)
    same_number, none = app.account(), app.account(username="lee", email=None, phone=None)
    landline = app.account(username="park", email=None, phone="02-312-3456", phone_login=True)

    assert app.admin("PATCH", same_number, {"phone_login": True}).outcome == "LOGIN_TAKEN"
    assert "needs `phone`" in app.admin("PATCH", none, {"phone_login": True})["detail"]
    assert "never log in" in app.admin("PATCH", only, {"phone_login": False})["detail"]
    assert "SMS" in app.admin("PATCH", landline, {"phone_login": False})["detail"]
    assert app.admin("PATCH", none, {"phone": US_PHONE, "phone_login": True}).status == 200


def test_a_number_is_never_put_back_untold(app):
    path = app.account()
    app.admin("PATCH", path, {"phone": None})

    refused = app.admin("PATCH", path, {"phone": PHONE, "notify": False})

    assert (refused.status, refused["reason"]) == (422, "not_a_first_number")


def test_an_import_remembers_a_person_past_their_deletion(app):
    first = create(app, imported="once")["account_id"]
    app.admin("DELETE", f"/accounts/{first}")

    refused = create(app, imported="once")
    second = create(app, imported="again")["account_id"]

    assert (refused.outcome, refused["imported"]) == ("ALREADY_IMPORTED", {"email": first})
    assert create(app, imported="once")["imported"] == {"email": second}
