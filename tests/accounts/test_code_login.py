"""Logging in and signing up with a proof."""

import pytest

from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import (
    EMAIL,
    NEW_PASSWORD,
    PASSWORD,
    PHONE,
    US_PHONE,
    at_once,
    outcomes,
    with_code_login,
)
from tests.support.calls import SAVE_ACCOUNT
from tests.support.faults import after, fault

pytestmark = with_code_login
OTHER_PHONE = "+821099998888"


def with_proof(app, proof, **options):
    return app.post("/v1/sessions", {"proof": proof}, **options)


def accounts_in(app):
    return [item for item in app.stack.items() if item["pk"].startswith("account#")]


@pytest.mark.parametrize(
    ("email", "phone"),
    [
        pytest.param("PROOF_INVALID", "PROOF_INVALID", marks=pytest.mark.stack("# The defaults.")),
        pytest.param(
            200, "PROOF_INVALID", marks=pytest.mark.stack('accounts.code_login = ["email"]')
        ),
        pytest.param(
            "PROOF_INVALID", 200, marks=pytest.mark.stack('accounts.code_login = ["phone"]')
        ),
    ],
)
def test_a_proof_logs_in_only_where_the_team_has_turned_that_on(app, email, phone):
    app.account(phone_login=True)
    session = app.log_in()

    changes = [
        app.me(session, "/email", email="new@example.com", login_proof=app.fresh_proof(to))
        for to in (EMAIL, PHONE)
    ]

    assert [app.log_in_by_code(to).outcome for to in (EMAIL, PHONE)] == [email, phone]
    assert [reply.status == 202 for reply in changes] == [email == 200, phone == 200]


def test_a_proof_for_anything_else_or_a_spent_one_opens_nothing(app):
    app.account()
    used, consumed = app.fresh_proof(), app.fresh_proof()
    session = with_proof(app, used)
    app.admin("POST", "/proofs/consume", {"proof": consumed, "purpose": "log_in"}, key="k")
    bound = app.proof(EMAIL, purpose="log_in", reference="order-1", bearer=ADMIN_KEY)
    others = [app.fresh_proof(purpose="verify"), bound, session["token"], "nonsense"]

    replies = [with_proof(app, proof, key="k") for proof in (used, consumed, *others)]
    late = app.fresh_proof()
    app.advance(900)

    assert outcomes([*replies, with_proof(app, late)]) == {"PROOF_INVALID": 7}
    assert app.me(session)["username"] == "kim"


def test_a_retry_logs_in_again_until_the_sessions_are_ended(app):
    proof = app.fresh_proof()

    first, again = (with_proof(app, proof, key="k") for _ in range(2))
    assert app.me(first).json == app.me(again).json
    app.me(first, "/password", new_password=NEW_PASSWORD, login_proof=app.fresh_proof())

    assert with_proof(app, proof, key="k").outcome == "PROOF_INVALID"


@pytest.mark.race
def test_fifty_simultaneous_logins_with_one_proof_have_one_winner(app):
    proof = app.fresh_proof()

    assert outcomes(at_once(50, lambda _: with_proof(app, proof))) == {200: 1, "PROOF_INVALID": 49}
    assert len(accounts_in(app)) == 1


@pytest.mark.parametrize("to", [EMAIL, PHONE])
def test_two_first_logins_make_one_account_without_a_password(app, to):
    first, second, sessions = app.fresh_proof(to), app.fresh_proof(to), []

    with fault(
        app, SAVE_ACCOUNT, after(lambda: sessions.append(with_proof(app, second))), once=True
    ):
        sessions.append(with_proof(app, first))

    me, same = (app.me(session).json for session in sessions)
    assert (me, len(accounts_in(app)), len(app.events("account.activated"))) == (same, 1, 1)
    assert (me["email"] or me["phone"], me["phone_login"], me["has_password"]) == (
        to,
        to == PHONE,
        False,
    )
    assert app.log_in("", to).outcome == "INVALID_CREDENTIALS"


@pytest.mark.stack(PublicSignUp="false")
def test_with_sign_up_closed_only_accounts_that_exist_get_in(app):
    app.account()
    proof = app.fresh_proof(OTHER_PHONE)

    assert [with_proof(app, proof).outcome, app.log_in_by_code(PHONE).outcome] == [
        "SIGN_UP_CLOSED"
    ] * 2

    app.admin("POST", "/accounts", {"phone": OTHER_PHONE, "phone_login": True})
    assert with_proof(app, proof).status == 200


def test_neither_a_recovery_number_nor_a_username_is_a_phone_login(app):
    kims = app.account(username=PHONE)

    me = app.me(app.log_in_by_code(PHONE))

    assert (me["username"], kims.endswith(me["account_id"])) == (None, False)
    assert app.me(app.log_in(login=PHONE))["email"] == EMAIL
    change = {"email": "new@example.com", "login_proof": app.fresh_proof(PHONE)}
    assert app.me(app.log_in(), "/email", **change).outcome == "PROOF_INVALID"


def test_an_account_adds_a_password_later_and_logs_in_with_its_number_in_any_spelling(app):
    session = app.log_in_by_code(PHONE)
    assert app.me(session, "/password", new_password=PASSWORD).outcome == "INVALID_CREDENTIALS"

    changed = app.me(
        session, "/password", new_password=PASSWORD, login_proof=app.fresh_proof(PHONE)
    )

    spellings = [PHONE, "010-2345-6789", "01023456789", "+82 10 2345 6789", "(010) 2345 6789"]
    assert app.me(changed)["has_password"] is True
    assert [app.log_in(login=login).status for login in spellings] == [200] * 5
    assert [app.log_in("a guess", login).status for login in [*spellings, PHONE]] == [401] * 5 + [
        429
    ]
    assert app.admin("POST", "/lookup", {"to": PHONE})["account"]["phone_login"] is True


@pytest.mark.parametrize("typed", [PHONE, "010-2345-6789"])
def test_a_failed_login_does_not_show_whose_login_a_number_is(app, typed):
    unknown = app.log_in("a guess", typed)
    app.account(phone_login=True)

    assert app.log_in("a guess", typed, ip="192.0.2.1").everything == unknown.everything


def test_a_login_proof_is_spent_by_its_change(app):
    session, proof = app.log_in_by_code(), app.fresh_proof()

    def ask_for(email):
        body = {"email": email, "login_proof": proof}
        return app.post("/v1/me/email", body, bearer=session["token"], key="k").outcome

    assert [ask_for(f"{name}@example.com") for name in "aab"] == [202, 202, "IDEMPOTENCY_CONFLICT"]
    assert with_proof(app, proof).outcome == "PROOF_INVALID"


def test_a_phone_login_moves_with_the_number_unless_another_account_has_that(app):
    session, other = app.log_in_by_code(PHONE), app.log_in_by_code(US_PHONE)

    def move_to(number):
        proofs = {
            "proof": app.fresh_proof(number, "change_phone"),
            "login_proof": app.fresh_proof(PHONE),
        }
        return app.me(session, "/phone", **proofs)

    taken = move_to(US_PHONE)
    assert (taken.outcome, app.me(other)["account_id"] in taken.text) == ("LOGIN_TAKEN", False)
    moved = move_to(OTHER_PHONE)

    assert app.me(app.log_in_by_code(OTHER_PHONE))["account_id"] == moved["account_id"]
    assert app.me(app.log_in_by_code(PHONE))["account_id"] != moved["account_id"]


def test_a_retry_of_moving_a_phone_login_is_a_success(app):
    token = app.log_in_by_code(PHONE)["token"]
    body = {
        "proof": app.fresh_proof(OTHER_PHONE, "change_phone"),
        "login_proof": app.fresh_proof(PHONE),
    }

    replies = [app.post("/v1/me/phone", body, bearer=token, key=key) for key in ("k", "k", "other")]

    assert [reply.status for reply in replies] == [200, 200, 400]


def test_a_phone_login_hears_of_changes_even_once_the_account_has_an_inbox(app):
    app.account(username=None, email=None, phone_login=True)
    session = app.log_in(login=PHONE)

    app.me(session, "/email", email=EMAIL, password=PASSWORD)
    app.confirm(app.token())
    app.me(session, "/password", current_password=PASSWORD, new_password=NEW_PASSWORD)
    app.drain()

    assert f"The account is {PHONE}." in app.messages(EMAIL)[0]["text"]
    assert [m["text"].split(". ")[0] for m in app.messages(PHONE)] == [
        "Onetime: your account has a new e-mail address",
        "Onetime: your password was changed",
    ]


@pytest.mark.parametrize("password", ["010-7382-9154", "+82 10 7382 9154", "a01073829154!"])
def test_a_logins_own_number_is_no_password_for_it(app, password):
    body = {"phone": "+821073829154", "phone_login": True, "password": password}

    assert app.admin("POST", "/accounts", body)["reason"] == "login"


def test_a_number_that_is_removed_comes_back_only_for_recovery(app):
    only = app.account(username=None, email=None, phone=US_PHONE, phone_login=True)
    path = app.account(phone_login=True)

    assert app.admin("PATCH", only, {"phone": None}).status == 422
    app.admin("PATCH", path, {"phone": None})
    assert app.admin("PATCH", path, {"phone": PHONE})["phone_login"] is False


def test_a_suspended_account_stays_shut(app):
    app.account(status="SUSPENDED")

    assert app.log_in_by_code().outcome == "INVALID_CREDENTIALS"


@pytest.mark.parametrize("password", [None, PASSWORD])
def test_a_pending_account_is_activated_without_what_a_stranger_may_have_planted(app, password):
    pending = "PENDING_EMAIL_VERIFICATION"
    app.account(email_verified=False, password=password, phone_login=True, status=pending)
    assert app.log_in_by_code(PHONE).outcome == "INVALID_CREDENTIALS"

    me = app.me(app.log_in_by_code())

    assert (me["status"], me["has_password"], me["phone"]) == ("ACTIVE", False, None)


@pytest.mark.parametrize("body", [{}, {"login": "kim"}, {"proof": "p", "password": PASSWORD}])
def test_a_login_has_one_first_factor(app, body):
    assert app.post("/v1/sessions", body).outcome == "INVALID_REQUEST"


def test_recovery_reads_a_national_login_in_the_country_that_is_named(app):
    app.account(username=None, email=None, phone=US_PHONE, phone_login=True)
    typed = "(202) 555-0143"

    app.post("/v1/recovery/sms", {"login": typed, "phone": typed, "country": "US"})
    app.drain()

    assert app.log_in(app.code(US_PHONE), typed, country="US")["must_change_password"] is True


def test_so_does_recovery_by_mail(app):
    app.account(phone=US_PHONE, phone_login=True)

    app.post("/v1/recovery/email", {"login": "(202) 555-0143", "country": "US"})

    assert app.confirm(app.token(), password=NEW_PASSWORD).status == 200


@pytest.mark.stack("[limits]\nfailed_logins_per_login.limit = 2")
@pytest.mark.parametrize(
    ("account", "guesses"),
    [
        ({"username": "2025550143"}, [("2025550143", c) for c in (None, "US", "GB")]),
        (
            {"phone": US_PHONE, "phone_login": True},
            [(US_PHONE, None), ("2025550143", "US"), ("202-555-0143", "CA")],
        ),
    ],
)
def test_naming_a_country_brings_no_more_guesses(app, account, guesses):
    app.account(**account)

    outcomes = [app.log_in("a wrong one", login, country=c).outcome for login, c in guesses]

    assert outcomes == ["INVALID_CREDENTIALS", "INVALID_CREDENTIALS", "RATE_LIMITED"]


@with_code_login
def test_the_login_that_makes_an_account_says_so_and_so_does_its_retry(app):
    body = {"proof": app.fresh_proof()}

    first, retry = (app.post("/v1/sessions", body, key="k") for _ in range(2))

    assert (first["new_account"], retry["new_account"]) == (True, True)
    assert "new_account" not in app.log_in_by_code().json
